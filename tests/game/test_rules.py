"""Presets, refusals, the eagle, and the page that lists the rules."""

import re
from fractions import Fraction
from pathlib import Path

import gymnasium
import pytest
from playing import grass

import crossy
from crossy import Action, End, Game, InputError, Rules

OPEN_FIELD = {"x": 0, "row": 0, "lanes": [grass(row) for row in range(1, 9)]}


@pytest.mark.parametrize(
    "rules",
    [
        {"last_column": 10},
        {"last_column": 15, "train_wrap": 12},
        {"last_column": 1},
        {"edge": 14},
        {"preset": "wide", "last_column": 2},
        {"hop_ticks": 4},
        {"cars_min": 5},
        {"preset": "hard", "cars_max": 8, "car_speed_max": 0.8, "log_speed_max": 1},
    ],
)
def test_a_refusal_names_values_that_would_do(rules):
    with pytest.raises(InputError) as refusal:
        Rules.parse(rules)
    mends = re.findall(r"(?:set|and) (\w+)=([\d.]+)", str(refusal.value))
    assert mends
    Rules.parse(rules | dict(mends))


def test_the_manual_lists_every_rule_as_the_code_has_it():
    page = (Path(__file__).parents[2] / "docs" / "game.md").read_text("utf-8")
    table = page.partition("\n## Rules\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+) \|$", table, re.MULTILINE)
    assert [(name, meaning) for name, _, meaning in rows] == [
        (name, Rules.model_fields[name].description) for name in Rules().model_dump()
    ]
    defaults = {name: text.replace("−", "-") for name, text, _ in rows}
    defaults |= {name: float(Fraction(text)) for name, text in defaults.items() if "/" in text}
    assert Rules.parse(defaults) == Rules()


@pytest.mark.parametrize("given", [{"preset": "Hard"}, {"PRESET": "HARD"}])
def test_a_preset_applies_in_any_letter_case(given):
    assert Rules.parse(given | {"Car_Ramp": 2}) == Rules(preset="hard", car_ramp=2, log_ramp=0.5, extra_car=1)


def test_the_wide_board():
    game = Game(Rules(preset="wide"))
    for _ in range(12):
        game.step(Action.LEFT)
    assert (game.player.x, game.player.end) == (-10, End.NONE)


def test_the_eagle_takes_a_player_who_gains_no_row():
    env = gymnasium.make("crossy:Crossy-v0", eagle_seconds=1, render_mode="ansi")
    env.reset(options={"scene": OPEN_FIELD})
    for action in [Action.LEFT, Action.RIGHT] * 2 + [Action.UP] + [Action.DOWN, Action.UP] * 2:
        assert "end" not in env.step(action)[-1]  # five hops take a second, but the fifth gained a row
    _, reward, terminated, truncated, info = env.step(Action.LEFT)
    assert (reward, terminated, truncated, info["end"]) == (-1.01, True, False, "eagle")
    assert "V" in env.render()


def test_the_eagles_clock_is_in_the_scene_and_the_observation():
    game = Game(Rules(eagle_seconds=1), 0, OPEN_FIELD)
    for _ in range(3):
        game.step(Action.LEFT)
    again = Game(game.rules, 0, game.scene())
    assert again.observe()[crossy.FEATURES.index("idle")] == pytest.approx(36 / 60)
    assert [again.step(Action.RIGHT)[2] for _ in range(2)] == [End.NONE, End.EAGLE]
