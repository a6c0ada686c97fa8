from pathlib import Path

import ai
from ai.storage.metrics import read_metrics

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_example_learner_learns_and_logs():
    result = ai.train(f"{EXAMPLES}/hill_climber.py:HillClimber", steps=4e6, sigma=0.3, workers=1)
    assert result.test_score > 30
    assert (read_metrics(result.run)["step"] > 0).all()


def test_the_example_reward_and_fitness_change_what_is_learned_from():
    plain, timid, worst = (
        read_metrics(ai.train("ga", steps=1, drills=0, workers=1, **own).run)
        for own in (
            {},
            {"reward": f"{EXAMPLES}/rewards.py:timid"},
            {"fitness": f"{EXAMPLES}/rewards.py:worst_map"},
        )
    )
    assert plain["score_mean"] == timid["score_mean"] == worst["score_mean"]
    assert timid["fitness_mean"] < plain["fitness_mean"]
    assert 0 < worst["fitness_mean"] < plain["score_mean"]


def test_the_example_agent_beats_reflex():
    own, reflex = (
        ai.evaluate(player, 100, workers=1) for player in (f"{EXAMPLES}/heuristic.py:agent", "reflex")
    )
    assert own.mean > reflex.mean


def test_the_example_inputs_keep_the_weights_tied():
    interface = ai.train(
        "ga", steps=1, drills=0, inputs=f"few,{EXAMPLES}/inputs.py:clear_runs", workers=1
    ).model.interface
    assert interface.mirror.inputs[-3:].tolist() == [41, 40, 39]
