"""From format 1 to 2: the folders of benchmarks and of tuning studies."""

from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from crossy.schema import read_json

_BUDGETS = ("steps", "seconds", "episodes", "target")


def upgrade_benchmark(terms: dict[str, Any], folder: Path) -> None:
    """`benchmark.json` gains its rows' configs and what the task answered. Rules become flat settings."""
    with suppress(LookupError, TypeError, AttributeError):  # parsing then names the field that is wrong
        for number, row in enumerate(terms["rows"], 1):
            files = sorted(folder.glob(f"{number:02d}-*/seed-*/config.json"))
            configs = [read_json(file, "the config") for file in files]
            # A run can have been extended by hand, but not shortened.
            row["config"] = min(configs, key=lambda one: [one[name] or inf for name in _BUDGETS], default={})
            row["rules"] = _as_settings(row["rules"])
        rule_sets = [_as_settings(terms.pop("rules")), *(row["rules"] for row in terms["rows"])]
        is_game = terms["env"] == "Crossy-v0"
        terms |= {
            "bank": "test",
            "rule_sets": [rules for index, rules in enumerate(rule_sets) if rules not in rule_sets[:index]],
            "player_settings": {},
            "fixed_players": ["planner", "reflex", "forward", "random"] if is_game else ["random"],
            "survival_name": "survival" if is_game else None,
            "pace_name": "rows a step" if is_game else None,
        }


def upgrade_players(data: dict[str, Any]) -> None:
    for player in data["players"]:
        player["rules"] = _as_settings(player["rules"])


def upgrade_tuning(state: dict[str, Any]) -> None:
    """Every winner was tested on the same maps and seeds, so only the first one's test still counts."""
    with suppress(LookupError, TypeError):
        tested = [final["trial"] for final in state["finals"] if final["trial"] is not None]
        state["finals"] = [final | {"winner": tested[0] if tested else -1} for final in state["finals"]]


def _as_settings(rules: dict[str, Any]) -> dict[str, Any]:
    return {f"game.{name}": value for name, value in rules.items() if not name.startswith("reward_")}
