import json
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import interrupted, outcome, train

import ai
from ai.training.config import resolve

MIX = {"mix": "default,classic@0.5,wide", "game.step_limit": 80}
NAMES = ("default", "classic", "wide")


def test_each_map_plays_under_its_own_rules():
    champion = ai.load("champion")
    task = resolve(MIX | {"inputs": champion.interface.inputs}).task()
    mixed = task.play([champion.policy], np.arange(6))[0]
    for turn, preset in enumerate(NAMES):
        rules = {"game.preset": preset, "game.step_limit": 80}
        alone = ai.evaluate(champion, [turn, turn + 3], settings=rules, workers=1).episodes
        assert all((mixed[name][turn::3] == alone[name]).all() for name in mixed.dtype.names)


@pytest.mark.parametrize("algo", ["ppo", "es", "erl"])
def test_rules_join_at_their_share_of_the_budget(algo, monkeypatch):
    from ai.tasks.crossy.task import GameTask

    drawn, draw = [], GameTask.training_maps

    def spy(task, numbers, progress):
        maps = draw(task, numbers, progress)
        drawn.extend((progress, seed) for seed in maps.tolist())
        return maps

    monkeypatch.setattr(GameTask, "training_maps", spy)
    train(algo, mix=MIX["mix"], steps=6000)
    assert {seed % 3 for progress, seed in drawn if progress < 0.5} == {0, 2}
    assert {seed % 3 for progress, seed in drawn if progress >= 0.5} == {0, 1, 2}
    assert len({seed for _, seed in drawn}) == len(drawn)


def test_the_test_gives_each_set_of_rules():
    result = train("ga", mix="default,classic")
    summary = json.loads((result.run / "summary.json").read_text())
    for preset, score in summary["test_by_rules"].items():
        rules = {"game.preset": preset, "game.step_limit": 20}
        assert ai.evaluate(result.run, 10, bank="test", settings=rules, workers=1).mean == score
    assert result.test_score == pytest.approx(np.mean([summary["test_by_rules"][name] for name in NAMES[:2]]))


def test_playing_a_map_under_two_like_rules_does_not_narrow_the_interval():
    Path("like.json").write_text('{"reward_step": 0}')
    once, twice = (
        ai.evaluate("reflex", 20, settings=rules, workers=1) for rules in ({}, {"mix": "default,like.json"})
    )
    assert (len(twice.scores), twice.ci95) == (40, once.ci95)


def test_a_run_keeps_the_rules_of_a_file_and_resumes_exactly():
    Path("mine.json").write_text('{"preset": "hard", "hop_ticks": 10}')
    unbroken, run = train("ppo", mix="default,mine.json@0.3"), interrupted("ppo", mix="default,mine.json@0.3")
    Path("mine.json").unlink()
    ai.train(resume=run, workers=1)
    assert outcome(run) == outcome(unbroken.run)
