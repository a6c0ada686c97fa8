"""The planner's actions, played on the game."""

import pytest
from playing import PRESETS, grass

from crossy import Action, End, Game, InputError, Rules, plan


def follow(game, **settings):
    """Play a plan, which must take the game exactly to its end. Return the score and the ending."""
    before = game.scene()
    actions = plan(game, **settings)
    assert game.scene() == before
    for action in actions:
        _, score, end = game.step(action)
    assert end
    return score, end


@pytest.mark.parametrize("preset", ["default", "hard"])
def test_it_reaches_the_step_limit(preset):
    score, end = follow(Game(Rules(preset=preset), 0))
    assert end == End.LIMIT
    assert score > 900


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("width", "depth"), [(1, 1), (1, 50), (8, 2), (64, 1500)])
def test_small_searches_play_to_an_end(preset, width, depth):
    for seed in range(3):
        assert follow(Game(Rules(preset=preset, step_limit=200), seed), width=width, depth=depth)[0] > 0


def test_backing_up_saves_a_narrow_beam(monkeypatch):
    def finished():
        return sum(follow(Game(Rules(step_limit=300), seed), width=2)[1] == End.LIMIT for seed in range(30))

    with_retreats = finished()
    monkeypatch.setattr("crossy.planner._ATTEMPTS", 1)
    assert with_retreats >= finished() + 10


def test_it_gives_up_at_a_dead_end():
    scene = {"x": 0, "row": 0, "lanes": [grass(1), grass(2), grass(3, *range(-4, 5))]}
    assert follow(Game(scene=scene), width=16) == (2, End.IDLE)


def test_it_plans_from_the_middle_of_a_game_and_not_past_its_end():
    game = Game(Rules(step_limit=50), 0)
    game.step(Action.WAIT)
    assert follow(game)[1] == End.LIMIT
    assert plan(game) == []
    drowned = Game(scene={"x": 0, "row": 0, "lanes": [{"row": 1, "kind": "lilies"}]})
    drowned.step(Action.UP)
    assert plan(drowned) == []


@pytest.mark.parametrize("setting", ["width", "depth"])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=setting):
        plan(Game(), **{setting: 0})
