"""`crossy study`"""

import csv
import json
from pathlib import Path

import pytest

import ai
from ai.experiments import erl_study as conditions
from ai.experiments.erl_study import ErlStudy, StudyRun, study
from ai.learners.erl.learner import CONDITIONS
from ai.storage.metrics import read_metrics
from ai.training.config import resolve
from ai.wording import score_text

TINY = {"steps": 3000, "pop": 8, "eval.maps": 40, "eval.test_maps": 30}
WORDS = (
    "study",
    "--workers",
    1,
    *(word for pair in TINY.items() for word in ("--set", "{}={}".format(*pair))),
)


def untimed(rows):
    return [row._replace(seconds=0) for row in rows]


def stop_after(runs):
    def progress(done, total):
        if done == runs:
            raise KeyboardInterrupt

    return progress


def test_the_command_runs_every_condition_and_seed(cli):
    result = cli(*WORDS, "--seeds", "0..2", "--json").json
    assert list(result["conditions"]) == ["erl", "evolution", "learning", "fixed", "random"]
    assert len(result["tests"]) == 10
    with Path(result["results"]).open() as file:
        rows = list(csv.DictReader(file))
    assert all(int(row["steps"]) >= 3000 for row in rows)
    for name, own in result["conditions"].items():
        scores = sorted(float(row["test_score"]) for row in rows if row["condition"] == name)
        assert (own["runs"], own["median"]) == (len(scores), scores[1])
    assert len({row["test_score"] for row in rows if row["condition"] == "random"}) > 1
    assert (
        json.loads(Path(result["results"]).with_name("summary.json").read_text())["tests"] == result["tests"]
    )
    assert ai.runs() == []
    again = cli("study", "--resume")
    assert "Training 0 of 15" in again.err
    assert score_text(result["conditions"]["erl"]["median"]) in again.out


def test_a_row_is_the_run_that_train_gives():
    finished = study([3, 4], settings=TINY, workers=1)
    [row] = (row for row in finished.rows if row[:2] == ("learning", 4))
    run = ai.train(config=finished.folder / "settings.json", seed=4, condition="learning", workers=1)
    assert (run.test_score, run.steps) == (row.test_score, row.steps)


def test_with_permuted_actions_the_late_score_is_compared(cli):
    run = ai.train("erl", settings=TINY, seed=1, permute_actions=True, workers=1).run
    shown = cli("study", "--config", run / "config.json", "--seeds", "0,1", "--workers", 1).out
    finished = study(resume="latest", workers=1)
    [first, second] = (row.late_score for row in finished.rows if row.condition == "erl")
    late = read_metrics(run)["late_score"]
    assert second == pytest.approx(late[-max(len(late) // 10, 1) :].mean())
    assert (
        finished.conditions["erl"]["median"] == pytest.approx((first + second) / 2) and "late_score" in shown
    )


def test_the_statistics_match_a_count_on_paper():
    """Two samples of five that do not overlap have the two-sided p-value 2 / C(10, 5)."""
    scores = {name: [100 - 10 * rank + seed for seed in range(5)] for rank, name in enumerate(CONDITIONS)}
    scores["evolution"] = [99, 101.5, 102.5, 103.5, 105]
    rows = [
        StudyRun(name, seed, own[seed], 0, 0, 0, 0, 0) for name, own in scores.items() for seed in range(5)
    ]
    finished = ErlStudy(Path(), resolve({"algo": "erl"}), rows)
    close, *clear = finished.tests
    assert (close["first"], close["second"], close["u"], close["wins"]) == ("erl", "evolution", 11, 11 / 25)
    assert close["p_holm"] == close["p"] > 0.5
    for test in clear:
        assert (test["u"], test["p"], test["p_holm"]) == pytest.approx((25, 2 / 252, 20 / 252))
    assert finished.conditions["erl"]["quartiles"] == [101, 102, 103]


def test_an_interrupted_study_goes_on_to_the_same_rows_on_any_workers(monkeypatch):
    unbroken = study("0..1", settings=TINY, workers=2, logdir="other")
    with pytest.raises(ai.Interrupted, match="crossy study --resume runs"):
        study("0..1", settings=TINY, workers=1, progress=stop_after(4))
    ran, run_one = [], conditions.run_one
    monkeypatch.setattr(conditions, "run_one", lambda *job: ran.append(job) or run_one(*job))
    resumed = study(resume="latest", workers=1)
    assert (len(ran), untimed(resumed.rows)) == (6, untimed(unbroken.rows))
    assert study("0..2", resume=resumed.folder, workers=1).rows[:10] == resumed.rows
    assert len(ran) == 11


def test_resuming_refuses_changes_damage_and_code(cli):
    folder = study("0..1", settings=TINY, workers=1).folder
    cli("study", "--resume", "--set", "pop=9").assert_refused("pop was 8")
    cli("study", "--resume", "--seeds", "1..5").assert_refused("seed 0")
    with (folder / "results.csv").open("a") as file:
        file.write("erl,7\n")
    cli("study", "--resume").assert_refused("results.csv is damaged")
    stored = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps(stored | {"fitness": "mine.py:judge"}))
    cli("study", "--resume").assert_refused("names code")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--seeds", "100"), "0..99"),
        (("--seeds", "5..1"), "rising"),
        (("--steps", "0"), "steps"),
        (("--workers", "0"), "workers"),
        (("--set", "condition=erl"), "leave out condition"),
        (("--set", "erl.seconds=3"), "leave out erl.seconds"),
        (("--set", "popsize=8"), "pop"),
        (("--set", "inputs=nothing"), "nothing"),
        (("--resume",), "no study"),
    ],
)
def test_bad_input_is_refused_before_anything_is_created(cli, tmp_path, words, cause):
    cli("study", *words).assert_refused(cause)
    assert not list(tmp_path.iterdir())
