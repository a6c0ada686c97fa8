"""The game as plain text, for Gymnasium's `ansi` mode."""

import math
from typing import Any

from crossy.game import SCENE_AHEAD, SCENE_BEHIND, Game
from crossy.rules import DEATHS, END_NAMES, End

_CELL = 3  # characters a column
_GROUND = {"grass": " . ", "lilies": "~~~", "road": "   ", "rail": "-+-", "logs": "~~~"}


def render_text(game: Game) -> str:
    """The rows around the player, furthest first, under a line with the score."""
    player, side = game.player, math.ceil(game.rules.edge)
    lines = [f"score {player.furthest}" + (f"  end: {END_NAMES[player.end]}" if player.end else "")]
    for row in range(player.row + SCENE_AHEAD, player.row - SCENE_BEHIND - 1, -1):
        lane = game.lane(row)
        marks = [
            _mark(lane, place, game.rules.last_column) for place in range(-side * _CELL - 1, side * _CELL + 2)
        ]
        if row == player.row:
            place = min(max(round((player.x + side) * _CELL) + 1, 0), len(marks) - 1)
            marks[place] = "V" if player.end == End.EAGLE else "X" if player.end in DEATHS else "@"
        speed = f" {lane['speed']:+.3f}" if "speed" in lane else ""
        lines.append(
            f"{row:>5} |{''.join(marks)}| {lane['kind']}{speed}{' ringing' * bool(game.ringing(row))}"
        )
    return "\n".join(lines) + "\n"


def _mark(lane: dict[str, Any], place: int, last_column: int) -> str:
    """The character for x = `place` / `_CELL`."""
    column, part = divmod(place + 1, _CELL)
    if any(abs(place / _CELL - mover["centre"]) <= mover["width"] / 2 for mover in lane.get("movers", ())):
        return "=" if lane["kind"] == "logs" else "<" if lane["speed"] < 0 else ">"
    if lane["kind"] == "grass" and (column in lane["trees"] or abs(column) > last_column):
        return "#"
    return "(_)"[part] if column in lane.get("pads", ()) else _GROUND[lane["kind"]][part]
