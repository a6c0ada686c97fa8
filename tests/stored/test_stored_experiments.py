"""Benchmarks, tuning studies and ERL studies of release 0.1.0 open, keep their results, and go on."""

import json
import shutil
from pathlib import Path

import pytest

import ai

STORED = Path(__file__).with_name("0.1.0-experiments")


def copy(name):
    return Path(shutil.copytree(STORED / name, name))


def test_an_interrupted_benchmark():
    folder = copy("interrupted-benchmark")
    finished = json.loads((folder / "01-ga/seed-0/summary.json").read_text())
    for _ in range(2):  # the second time, it holds files of both formats
        standings = ai.benchmark(resume=folder, workers=1, report=False)
        assert [run.state for run in standings.runs] == ["finished", "finished"]
        assert standings.runs[0].test_score == standings.models[0].mean == finished["test_score"]
        assert standings.algos[0].planner_share > 0


def test_a_run_that_was_extended_by_hand_is_noticed():
    folder = copy("interrupted-benchmark")
    assert (
        ai.train(resume=folder / "01-ga/seed-0", workers=1).policy is None
    )  # it had finished: nothing is done
    ai.train(resume=folder / "01-ga/seed-0", steps=4000, workers=1)
    with pytest.raises(ai.InputError, match="seed-0 was changed"):
        ai.benchmark(resume=folder, workers=1)


def test_a_finished_comparison():
    folder = copy("comparison")
    before = json.loads((folder / "summary.json").read_text())
    now = ai.benchmark(resume=folder, workers=1, report=False).to_json()
    for group in ("models", "fixed_players"):
        assert now[group].keys() == before[group].keys()
        for label, line in before[group].items():
            assert (now[group][label]["mean"], now[group][label]["planner_share"]) == (
                line["mean"],
                line["planner_share"],
            )
    assert now["comparisons"] == before["comparisons"]


def test_a_tuning_study():
    folder = copy("tuning")
    before = json.loads((folder / "summary.json").read_text())
    again = ai.tune(resume=folder, workers=1)
    assert (again.best, again.comparison.tuned) == (before["best"], before["comparison"]["tuned"])
    assert ai.tune(resume=folder, trials=3, workers=1).states["complete"] == 3


def test_an_erl_study():
    rows = ai.study(resume=copy("study"), workers=1).rows
    assert len(rows) == 10 and rows[5][:3] == ("erl", 1, 4.75)
