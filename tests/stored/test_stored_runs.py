import shutil
from pathlib import Path

import pytest
from make import make

import ai
from ai.learners import LEARNERS
from ai.storage.folder import RunFolder
from ai.storage.metrics import read_metrics

STORED = sorted(config.parent for config in Path(__file__).parent.glob("*/*/config.json"))


def check_opens_and_resumes(stored):
    run = RunFolder(shutil.copytree(stored, Path("copies", stored.name)))
    config, before = run.config(), read_metrics(run.path)
    again = ai.evaluate(run.path, config["eval"]["maps"], bank="validation", workers=1)
    assert again.mean == pytest.approx(run.history()[-1]["best_eval"], rel=0.05)  # processors round apart
    seen = []
    result = ai.train(resume=run.path, workers=1, observers=[lambda _, row: seen.append(row["iteration"])])
    assert seen[0] == before["iteration"][-1] + 1
    assert result.steps >= config["steps"] > before["steps"][-1]
    assert read_metrics(run.path)["iteration"].tolist() == list(range(1, result.iterations + 1))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_run_of_an_earlier_release(stored):
    check_opens_and_resumes(stored)


def test_the_runs_that_this_release_would_store():
    make(Path("release"))
    assert sum(path.stat().st_size for path in Path("release").rglob("*.*")) < 600_000
    for algo in LEARNERS:
        check_opens_and_resumes(Path("release", algo))
