"""Rewards point the right way, and each ending comes when it should."""

from itertools import cycle, repeat

import gymnasium
import pytest
from playing import grass, moving

from crossy import Action, Game

UP, DOWN, LEFT, RIGHT, WAIT = Action


def play(actions, scene=None, **rules):
    """The return, the steps, and the last step's flags and info."""
    env = gymnasium.make("crossy:Crossy-v0", **rules)
    env.reset(seed=0, options={"scene": scene})
    rewards = []
    for action in actions:
        _, reward, terminated, truncated, info = env.step(action)
        rewards.append(reward)
        if terminated or truncated:
            break
    return round(sum(rewards), 9), len(rewards), terminated, truncated, info


def meadow(rows):
    """Empty grass as far as `rows`, and then open water."""
    lanes = [grass(row) for row in range(1, rows + 1)]
    return {"x": 0, "row": 0, "lanes": [*lanes, {"row": rows + 1, "kind": "lilies"}]}


@pytest.mark.parametrize("actions", [[WAIT], [LEFT, RIGHT], [LEFT]])
def test_doing_nothing_and_pacing_idle_out(actions):
    assert play(cycle(actions)) == (-1.7, 120, True, False, {"score": 0, "end": "idle"})


def test_rows_pay_once():
    assert play(cycle([UP, DOWN]), meadow(3))[:2] == (round(1 - 1.21 - 60 * 0.3 - 0.5, 9), 121)


@pytest.mark.parametrize(("rows", "expected"), [(3, 1.96), (8, 6.91)])
def test_some_rows_and_a_death_beat_standing_still(rows, expected):
    assert play(repeat(UP), meadow(rows)) == (
        expected,
        rows + 1,
        True,
        False,
        {"score": rows, "end": "water"},
    )


def test_waiting_never_adds_reward():
    for seed in range(100):
        game = Game(seed=seed)
        for action in [UP, WAIT, WAIT] * 10:
            reward, _, end = game.step(action)
            assert action == UP or reward <= -0.01
            assert sum(game.reward_terms().values()) == pytest.approx(reward)
            if end:
                break


@pytest.mark.parametrize(("action", "expected"), [(UP, -0.06), (DOWN, -0.31), (LEFT, -0.01)])
def test_blocked_hops(action, expected):
    scene = {"x": 0, "row": 5, "lanes": [grass(4, 0), grass(5, -1), grass(6, 0)]}
    assert play([action], scene)[0] == expected


def test_death_comes_before_idle_and_idle_before_the_limit():
    road = {"x": 0, "row": 5, "lanes": [moving(5, "road", 0.05, (-1.4, 2))]}
    assert play([WAIT], road, idle_limit=1, step_limit=1) == (
        -1.01,
        1,
        True,
        False,
        {"score": 5, "end": "car"},
    )
    assert play([WAIT], idle_limit=1, step_limit=1) == (-0.51, 1, True, False, {"score": 0, "end": "idle"})
    assert play([WAIT], step_limit=1) == (-0.01, 1, False, True, {"score": 0, "end": "limit"})


@pytest.mark.parametrize(
    ("preset", "hop", "arrival", "wait", "idle"), [("default", 12, 6, 36, 120), ("classic", 14, 4, 8, 150)]
)
def test_timing_of_presets(preset, hop, arrival, wait, idle):
    game = gymnasium.make("crossy:Crossy-v0", preset=preset).unwrapped.game
    parked, clear = moving(1, "road", 0, (0, 1)), grass(1)
    for action, ahead, ticks in [
        (UP, clear, hop),
        (UP, parked, arrival),
        (WAIT, clear, 8),
        (WAIT, parked, wait),
    ]:
        game.reset(0, {"x": 0, "row": 0, "lanes": [ahead]})
        game.step(action)
        assert game.player.ticks == ticks
    assert play(repeat(WAIT), preset=preset)[1] == idle
