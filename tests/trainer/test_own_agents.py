"""A user's agent or input function is played exactly as the built-in ones are."""

import json
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import interrupted, outcome, train

import ai
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.players import moves
from ai.training.evaluation import evaluate
from crossy import FEATURES, Game, Rules, grid

SHORT = {"game.step_limit": 90}
CODE = """
import numpy as np, ai
from crossy import FEATURES
X, IDLE = FEATURES.index("x"), FEATURES.index("idle")
champion = ai.load("champion").act
def extra(seen): return {"side": seen[:, X] ** 3, "bored": seen[:, IDLE] > 0}
def copied(seen): return {"my_x": seen[:, X], "my_idle": seen[:, IDLE]}
def lopsided(seen): return {"right": np.maximum(seen[:, X], 0)}
def centred(seen): return {"c": seen[:, X] - seen[:, X].mean()}
def listed(seen): return [seen[:, X]]
def broken(seen): return {"c": np.log(seen[:, IDLE] - 1 + 0 * seen[:, X])}
def clash(seen): return {"x": seen[:, X]}
def short(seen): return np.zeros(1, int)
def illegal(seen): return np.where(np.arange(len(seen)) == 2, 7, 4)
def raises(seen):
    if (seen[:, IDLE] > 0.02).any(): raise KeyError("lost")
    return np.full(len(seen), 4)
class Counter:
    def reset(self): self.steps = 0
    def act(self, seen):
        assert len(seen) == 1
        self.steps += 1
        return [0 if self.steps == 1 else 4]
"""


@pytest.fixture(autouse=True)
def _my_file(_in_a_scratch_folder):
    Path("my.py").write_text(CODE)


def played(player, **how):
    episodes = ai.evaluate(player, 6, settings=SHORT | how.pop("settings", {}), workers=1, **how).episodes
    return [episodes[name].tolist() for name in ("score", "steps", "reward", "end", "end_lane")]


def test_every_form_of_agent_plays_as_the_model_behind_it():
    champion = ai.load("champion")

    class Predicts:
        def predict(self, observations, deterministic=False):
            assert deterministic
            return champion.act(observations), None

    expected = played(champion)
    for agent in ("my.py:champion", champion.act, Predicts, Predicts()):
        assert played(agent) == expected


def test_an_agent_with_memory_starts_each_episode_afresh():
    assert played("my.py:Counter")[0] == [1] * 6


def test_an_agent_can_ask_for_the_grid():
    shapes = set()

    def agent(observations):
        shapes.add(observations.shape[1:])
        return np.zeros(len(observations), int)

    assert played(agent, settings={"inputs": "grid"}) == played("forward")
    assert shapes == {grid.SHAPE}


@pytest.mark.parametrize(
    ("name", "words"),
    [("short", "map 0, step 1,"), ("illegal", "map 2, step 1,"), ("raises", "map 0, step 4,")],
)
def test_a_faulty_agent_gets_one_line(cli, name, words):
    done = cli("evaluate", f"my.py:{name}", "--maps", 4)
    assert (done.status, done.out) == (1, "")
    assert words in done.err.splitlines()[-1]


def test_a_faulty_agent_gets_that_line_in_a_single_game_too():
    game = Game()
    with pytest.raises(ai.RunError, match="map 0, step 4,"):
        for action in moves(ai.load("my.py:raises"), game):
            game.step(action)


@pytest.mark.parametrize(
    ("model", "cause"), [(42, "no model"), ("my.py", "my.py:agent"), ("my.py:X", "no agent")]
)
def test_what_is_no_player(model, cause):
    with pytest.raises(ai.InputError, match=cause):
        ai.evaluate(model)


def test_an_exported_model_plays_by_its_own_rules():
    run = train("ga", **{"game.preset": "hard"}).run
    exported = ai.evaluate(ai.export(run, "model.onnx"), 8, workers=1)
    assert exported.rules == {"preset": "hard", "step_limit": 20}
    assert exported.scores.tolist() == ai.evaluate(run, 8, workers=1).scores.tolist()


def test_every_episode_starts_from_the_scene():
    lanes = [{"row": 40, "kind": "grass"}, {"row": 41, "kind": "lilies", "pads": [3]}]
    Path("scene.json").write_text(json.dumps({"x": 0, "row": 40, "lanes": lanes}))
    forward, planner = (played(name, scene="scene.json") for name in ("forward", "planner"))
    assert forward[:2] == [[40] * 6, [1] * 6]
    assert min(planner[0]) > 40


@pytest.mark.parametrize("player", ["champion", "my.py:champion", "reflex"])
def test_the_recorded_ending_leads_to_the_end(player):
    for episode in evaluate(player, 3, settings=SHORT, endings=True, workers=1).episodes:
        game = Game(Rules(step_limit=90), int(episode["map"]))
        game.build_to(100)
        game.players.view(episode["last_moment"].dtype)[0] = episode["last_moment"]
        game.player.built = 100
        for action in episode["last_actions"][episode["last_actions"] >= 0]:
            game.step(action)
        assert (game.player.furthest, game.player.steps, game.player.end) == tuple(
            episode[name] for name in ("score", "steps", "end")
        )


@pytest.mark.parametrize("algo", ["cmaes", "neat", "erl", "ppo", "dqn"])
def test_copied_entries_train_as_the_entries_do(algo):
    names = "survives_*,ahead1_centre_slack"
    own, built_in = (train(algo, inputs=f"{names},{more}") for more in ("my.py:copied", "x,idle"))
    assert ai.load(own.run, inputs="my.py:copied").interface.inputs[-2:] == ("my_x", "my_idle")
    assert outcome(own.run)[1] == outcome(built_in.run)[1]


def test_a_model_asks_for_its_input_function_again(cli):
    result = train("ga", inputs="few,my.py:extra")
    cli("evaluate", result.run).assert_refused("--set inputs=my.py:extra")
    cli("train", "--config", result.run / "config.json").assert_refused("inputs=few,my.py:extra")
    cli("train", "--algo", "ga", "--init", result.run).assert_refused("my.py:extra")
    cli("evaluate", result.run, "--set", "inputs=my.py:copied").assert_refused("side, bored")
    again = cli(
        "evaluate", result.run, "--set", "inputs=my.py:extra", "--bank", "test", "--maps", 10, "--json"
    )
    assert again.json["mean"] == result.test_score
    assert ai.load(result.run, inputs="my.py:extra").act(np.zeros(len(FEATURES))) in range(5)
    assert train("ga", inputs="few,my.py:extra", init=result.run).best_eval >= result.best_eval


@pytest.mark.parametrize("inputs", ["few,my.py:extra", "grid"])
def test_other_inputs_resume_exactly(inputs):
    run = interrupted("ppo", inputs=inputs)
    ai.train(resume=run, inputs=inputs, workers=1)
    assert outcome(run) == outcome(train("ppo", inputs=inputs).run)


def test_weights_stay_tied_where_the_columns_have_mirror_images():
    def interface(function):
        return GameInterface.reading(f"few,my.py:{function}", Rules())

    assert interface("extra").mirror.signs[-2:].tolist() == [-1, 1]
    assert interface("lopsided").mirror is None


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ("my.py:centred", "rest of the batch"),
        ("my.py:listed", "returned a list"),
        ("my.py:broken", "NaN"),
        ("my.py:clash", "named x"),
        ("grid,near", "not both"),
    ],
)
def test_faulty_inputs_are_refused_before_any_work(cli, inputs, cause):
    cli("train", "--set", f"inputs={inputs}").assert_refused(cause)
    assert not Path("runs").exists()


@pytest.mark.parametrize("algo", ["es", "erl", "a2c"])
def test_a_grid_model_plays_in_the_grid_environment(algo):
    model, game = train(algo, inputs="grid", steps=1500).model, Game(Rules(step_limit=20), 5)
    while not game.step(model.act(game.observe("grid")))[2]:
        pass
    episode = ai.evaluate(model, [5], workers=1).episodes[0]
    assert (episode["score"], episode["steps"]) == (game.player.furthest, game.player.steps)
