"""The planner's actions, played on the game."""

import copy
from functools import partial

import numpy as np
import pytest
from playing import PRESETS, grass, random_lane
from reference import Reference

from crossy import Action, End, Game, InputError, Rules, plan
from crossy.planner import look_ahead


def follow(game, search=plan, **settings):
    """Play a plan, which must take the game exactly to its end. Return the score and the ending."""
    before = game.scene()
    actions = search(game, **settings)
    assert game.scene() == before
    for action in actions:
        _, score, end = game.step(action)
    assert end
    return score, end


@pytest.mark.parametrize("preset", ["default", "hard", "wide"])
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


@pytest.mark.parametrize("search", [partial(plan, width=16), look_ahead])
def test_it_gives_up_at_a_dead_end(search):
    scene = {"x": 0, "row": 0, "lanes": [grass(1), grass(2), grass(3, *range(-4, 5))]}
    assert follow(Game(scene=scene), search) == (2, End.IDLE)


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


def test_lookahead_plays_well_and_better_with_more_rows():
    near, far = ([follow(Game(seed=seed), look_ahead, rows=rows) for seed in range(3)] for rows in (3, 6))
    assert {end for _, end in near + far} == {End.LIMIT}
    assert 920 < np.mean([score for score, _ in near]) < np.mean([score for score, _ in far])


def steps_to(row, game, actions):
    for steps, action in enumerate(actions, 1):
        if game.step(action)[1] == row:
            return steps
    return len(actions)


@pytest.mark.parametrize("rows", [2, 3])
def test_lookahead_knows_nothing_of_rows_out_of_sight(rows):
    rules, rng = Rules(step_limit=60), np.random.default_rng(0)
    for seed in range(10):
        lanes = [Game(rules, seed).lane(row) for row in range(12)]
        one, other = (
            Game(rules, 0, {"x": 0, "row": 0, "lanes": lanes + [random_lane(12, rules, rng)]})
            for _ in range(2)
        )
        actions, others = look_ahead(one, rows), look_ahead(other, rows)
        blind = steps_to(12 - rows, one, actions)
        assert actions[:blind] == others[:blind]


def test_lookahead_takes_the_fewest_steps_to_a_row_that_is_in_sight():
    for seed in range(15):
        lanes = [Game(seed=seed).lane(row + 20) | {"row": row} for row in (1, 2)]
        scene = {"x": 0, "row": 0, "lanes": [grass(-1, *range(-4, 5)), grass(0), *lanes]}
        scene["lanes"] += [grass(row) for row in range(3, 8)]
        players, fewest = [Reference(scene, Rules())], 0
        while all(player.row < 3 for player in players):  # breadth first, on the rules played tick by tick
            children = [(copy.copy(player), action) for player in players for action in Action]
            alive = [child for child, action in children if not child.move(action)]
            players, fewest = {(one.row, one.x, one.tick): one for one in alive}.values(), fewest + 1
        game = Game(Rules(step_limit=40), 0, scene)
        assert steps_to(3, game, look_ahead(game)) == fewest


def test_lookahead_refuses_bad_rows_and_stops_at_the_end():
    game = Game(Rules(step_limit=5))
    with pytest.raises(InputError, match="rows"):
        look_ahead(game, rows=0)
    assert follow(game, look_ahead)[1] == End.LIMIT
    assert look_ahead(game) == []
