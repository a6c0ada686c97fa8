import csv
import json
from pathlib import Path

import numpy as np
import pytest

import ai
from ai.analysis.escapes import HORIZON
from crossy import FEATURES, Action, End, Game, Rules
from crossy.rules import DEATHS

BUILT = 400  # rows of a map
FLAGS = [FEATURES.index(f"survives_{action.name.lower()}") for action in Action]
LOG = {"row": 5, "kind": "logs", "speed": 0.1, "movers": [{"centre": 0, "width": 1}]}
WATER = [{"row": row, "kind": "lilies", "pads": []} for row in (4, 6)]


class Gambler:
    """Has memory and plays by chance. It nearly always avoids a fatal step, and so meets traps."""

    def __init__(self):
        self.rng, self.games = np.random.default_rng(0), []

    def reset(self):
        self.games.append([])

    def act(self, observations):
        liking = self.rng.random(5) + np.array([0.5, 0, 0, 0, 0.1])
        self.games[-1].append(int((liking + observations[0, FLAGS] * (self.rng.random() > 0.02)).argmax()))
        return self.games[-1][-1:]


def after(game, player, action):
    game.players[0] = player[0]
    game.player.built = BUILT
    game.step(action)
    return game.players.copy()


def avoids_death(game, player, goal, doomed):
    """Brute force, through `Game.step`: no short cut on firm ground, and no table that forgets."""
    [now] = player
    if now.end or now.steps >= goal:
        return now.end not in DEATHS
    state = tuple(now[name] for name in ("row", "x", "tick", "steps", "idle", "idle_ticks", "furthest"))
    if state not in doomed:
        on_land = game.lane(now.row)["kind"] in ("grass", "lilies") and not game.rules.eagle_seconds
        for action in [Action.WAIT] * on_land + list(Action):
            if avoids_death(game, after(game, player, action), goal, doomed):
                return True
        doomed.add(state)
    return False


@pytest.mark.parametrize(
    "rules",
    [{}, {"preset": "classic"}, {"step_limit": 25, "idle_limit": 9}, {"eagle_seconds": 1, "step_limit": 16}],
)
def test_last_chances_agree_with_a_brute_force_search(rules):
    agent, settings = Gambler(), {f"game.{name}": value for name, value in rules.items()}
    result = ai.evaluate(agent, 60, settings=settings, workers=1)
    played = dict(zip(result.episodes["map"].tolist(), agent.games, strict=True))
    for death in result.deaths:
        game, actions = Game(Rules(**rules), death.map), played[death.map]
        game.build_to(BUILT)
        history, doomed = [game.players.copy()], set()
        for action in actions:
            history.append(after(game, history[-1], action))
        survivors = [action for action in Action if after(game, history[-2], action)[0].end not in DEATHS]
        assert death.is_trap == (not survivors)
        for step in range(len(actions), 0, -1):
            outcomes = {action: after(game, history[step - 1], action) for action in Action}
            goal = len(actions) + HORIZON
            ways_out = [action for action in Action if avoids_death(game, outcomes[action], goal, doomed)]
            if ways_out or survivors:
                break
        else:
            step = len(actions)  # an eagle may leave no way at all
        assert (death.step, death.played) == (step, actions[step - 1])
        assert death.escape in (ways_out or survivors or [None])
        assert death.steps_before_death == len(actions) - step
        game.players[0] = history[step - 1][0]
        assert death.game().scene() == game.scene()
    assert min(result.deaths.traps, result.deaths.blunders) >= 2


def waits(observations):
    return np.full(len(observations), Action.WAIT)


def test_a_ride_to_the_edge_was_lost_when_the_last_pad_passed():
    pad = {"row": 6, "kind": "lilies", "pads": [0]}
    scene = {"x": 0, "row": 5, "lanes": [LOG, WATER[0], pad]}
    [death] = ai.evaluate(waits, 1, scene=scene, workers=1).deaths
    assert (death.end, death.is_trap, death.step) == ("edge", True, 1)
    assert (death.played, death.escape) == (Action.WAIT, Action.UP)
    assert death.game().step(death.escape)[1:] == (6, End.NONE)


def test_a_scene_without_a_way_out_says_so(cli):
    Path("lost.json").write_text(json.dumps({"x": 0, "row": 5, "lanes": [LOG, *WATER]}))
    outcome = cli("evaluate", "reflex", "--scene", "lost.json", "--maps", 3, "--workers", 1)
    assert "from the scene lost.json" in outcome.out
    assert "for 3 traps, the search of the last steps found no escape" in outcome.out


def test_the_command_counts_deaths_in_json_text_and_rows(cli):
    words = ("evaluate", "reflex", "--maps", 50, "--workers", 1)
    result = cli(*words, "--json", "--out", "maps.csv").json
    deaths = sum(result["ends"][end.name.lower()] for end in DEATHS)
    assert result["deaths"] == {"blunder": 0, "trap": deaths}  # it never picks a fatal action by choice
    assert f"0 blunders (another action survived the last step) and {deaths} traps" in cli(*words).out
    rows = list(csv.DictReader(Path("maps.csv").read_text().splitlines()))
    traps = [row for row in rows if row["death"] == "trap"]
    assert len(traps) == deaths > 0
    assert all(
        int(row["last_chance"]) < int(row["steps"]) and row["played"] != row["escape"] for row in traps
    )
    assert cli("evaluate", "forward", "--maps", 50, "--workers", 1, "--json").json["deaths"]["blunder"] > 30


def test_each_death_of_a_mix_is_searched_under_its_own_rules():
    mixed = ai.evaluate("reflex", 20, settings={"mix": "classic,wide"}, workers=1).deaths
    apart = [
        ai.evaluate("reflex", 20, settings={"game.preset": name}, workers=1) for name in ("classic", "wide")
    ]
    assert list(mixed) == [*apart[0].deaths, *apart[1].deaths]
    assert [death.game().rules.preset for death in (mixed[0], mixed[-1])] == ["classic", "wide"]


def test_a_wrapped_game_has_the_deaths_of_the_game():
    make = f"{Path(__file__).parent / 'environments' / 'wrapped_games.py'}:plain"
    wrapped, plain = (ai.evaluate("reflex", 10, env=env, workers=1).deaths for env in (make, None))
    assert list(wrapped) == list(plain) != []


def test_a_player_that_never_dies_has_no_deaths():
    result = ai.evaluate(waits, 3, workers=1)
    assert result.to_json()["deaths"] == {"blunder": 0, "trap": 0}
    assert result.deaths.summary() == "no deaths"


def test_other_tasks_get_none_of_the_games_words(cli):
    words = ("evaluate", "random", "--env", "CartPole-v1", "--maps", 5, "--workers", 1)
    assert "deaths" not in cli(*words, "--json").json
    assert not any(word in cli(*words).out for word in ("survival", "death", "rows"))


@pytest.mark.parametrize("option", ["--out", "--trace"])
def test_an_output_replaces_no_input_and_no_file_of_another_kind(cli, option):
    ai.load("reflex").save("model.npz")
    Path("scene.json").write_text('{"x": 0, "row": 0}')
    Path("marks.csv").write_text("name,mark\nAda,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    words = ("evaluate", "model.npz", "--scene", "scene.json", "--map", 1, "--workers", 1, option)
    for path in before:
        cli(*words, path).assert_refused(path.name, "would be lost")
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    assert [cli(*words, "again.csv").status for _ in range(2)] == [0, 0]
