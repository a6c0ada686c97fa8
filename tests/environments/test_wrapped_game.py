"""An environment that unwraps to the game is still the game."""

import gymnasium
import numpy as np
import pytest
import wrapped_games
from tiny_runs import train

import ai
from ai.training.evaluation import prepare
from crossy import Game

PLAIN, SHORT = "wrapped_games:plain", {"game.step_limit": 90}


def episodes(model, env=None, maps=12, **settings):
    return ai.evaluate(model, maps, env=env, settings=settings, workers=1).episodes


@pytest.mark.parametrize("model", ["reflex", "champion"])
def test_a_wrapper_that_changes_nothing_changes_no_record(model):
    game = episodes(model, **{"game.preset": "hard"} | SHORT)
    wrapped = episodes(model, PLAIN, **{"env_kwargs.preset": "hard"})
    for field in (
        "map",
        "score",
        "reward",
        "time",
        "waiting",
        "steps",
        "end",
        "end_lane",
        "lanes",
        "actions",
    ):
        assert np.allclose(wrapped[field], game[field]), field


def test_deaths_are_explained_as_on_the_game(cli):
    how = ("evaluate", "reflex", "--maps", 30, "--workers", 1, "--json")
    game, wrapped = cli(*how, "--set", "game.step_limit=90").json, cli(*how, "--env", PLAIN).json
    assert wrapped | {"env": game["env"]} == game and game["deaths"]["trap"]
    assert not cli(*how, "--env", "wrapped_games:Twice").json.get("deaths")


def test_the_score_is_rows_whatever_the_wrappers_do():
    game, cents = episodes("forward", **SHORT), episodes("forward", "wrapped_games:paid_in_cents")
    assert np.allclose(cents["reward"], 100 * game["reward"])
    for played in (cents, episodes("random", "wrapped_games:always_up")):
        assert played[["score", "end"]].tolist() == game[["score", "end"]].tolist()
    waits = lambda seen: np.full(len(seen), 4)  # noqa: E731
    assert ai.evaluate(waits, 3, env="wrapped_games:brief", workers=1).ends["limit"] == 3


def test_a_registered_id_counts_too():
    gymnasium.register("Wrapped-v0", wrapped_games.plain)
    assert episodes("reflex", "Wrapped-v0")["score"].tolist() == episodes("reflex", **SHORT)["score"].tolist()


@pytest.mark.parametrize(("inputs", "obs_type"), [("near", "features"), ("all", "grid")])
def test_models_move_to_the_game_and_back(inputs, obs_type):
    keywords = {"env_kwargs.obs_type": obs_type, "env_kwargs.step_limit": 15}
    run = train(env=PLAIN, inputs=inputs, steps=200, **keywords).run
    assert episodes(run, PLAIN)["score"].tolist() == episodes(run, "Crossy-v0")["score"].tolist()
    on_game = train(init=str(run), steps=200)
    back = train(env=PLAIN, init=str(on_game.run), steps=200, **keywords)
    assert ai.load(run).interface.inputs == on_game.model.interface.inputs == back.model.interface.inputs


def test_other_spaces_make_a_model_of_its_own():
    env = "wrapped_games:half_blind"
    run = train("ppo", env=env, steps=200).run
    assert "car" in ai.evaluate(run, 3, env=env, workers=1).ends
    for model, elsewhere in ((run, "Crossy-v0"), ("champion", env)):
        with pytest.raises(ai.InputError, match="train"):
            episodes(model, elsewhere)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("plain --set game.preset=hard", "does not apply"),
        ("plain --set inputs=grid", 'obs_type="grid"'),
        ("plain --set inputs=near --set frames=2", "leave inputs out"),
        ("half_blind --set inputs=near", "leave inputs out"),
        ("plain --set inputs=near --set env_kwargs.speeed=2", "speeed"),
    ],
)
def test_refusals(cli, words, expected):
    cli("train", "--algo", "ga", "--env", *f"wrapped_games:{words}".split()).assert_refused(expected)


def test_what_reached_the_game_can_be_played_again():
    model, task = prepare("reflex", "wrapped_games:Twice")
    rules, seed, scene, actions = task.played_game(model, 7)
    game, [record] = Game(rules, seed, scene), episodes("reflex", "wrapped_games:Twice", [7])
    outcomes = [game.step(action)[1:] for action in actions]
    assert outcomes[-1] == (record["score"], record["end"]) and len(actions) > record["steps"]
    assert list(task.trace(model, 7))[-1]["score"] == record["score"]
