"""What a model sees and what it prefers, drawn over the game."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ai.tasks.model import Model
from ai.views.game.board import GRID_SPOTS
from ai.views.game.playback import Playback
from crossy.features import CELL_ENTRIES, COLUMN_NAMES, FEATURES, HALF_TIME, ROW_NAMES
from crossy.render import Renderer, draw_text, pygame
from crossy.render.figures import SHADOWS, Figure
from crossy.render.models import WHITE, tile
from crossy.render.panels import BLUE, GOLD, GREEN, GREY, RED, shade
from crossy.rules import ACTION_NAMES, TICKS_PER_SECOND

_SOON, _LONGEST_SHOWN = 1.0, 9.9  # seconds
_INDEX = {name: index for index, name in enumerate(FEATURES)}


class Cell(NamedTuple):
    x: float
    row: int
    safe: bool | None  # None on the grid, which does not say
    seconds: float  # from landing to collision; infinite if there is none, or the model does not read it


def cells(model: Model, playback: Playback) -> Iterator[Cell]:
    """The cells that the model reads, as it saw them before this step."""
    player, inputs = playback.before, set(model.interface.inputs)
    for rows, row_name in ROW_NAMES.items():
        middle = math.floor(player.x + 0.5) if rows else player.x
        for columns, column_name in COLUMN_NAMES.items():
            name = f"{row_name}_{column_name}"
            if read := {entry for entry in CELL_ENTRIES if f"{name}_{entry}" in inputs}:
                safety = "free" if read == {"free"} else "safe"  # each of the others implies `safe`
                safe, ttc = (float(playback.observation[_INDEX[f"{name}_{one}"]]) for one in (safety, "ttc"))
                seconds = _seconds(ttc) if read & {"ttc", "slack"} else math.inf
                yield Cell(middle + columns, player.row + rows, safe > 0, seconds)
    on_grid = {(spot.row, spot.column) for name in inputs if (spot := GRID_SPOTS.get(name))}
    for rows, aside in on_grid:
        if isinstance(aside, int):
            yield Cell(math.floor(player.x + 0.5) + aside, player.row + rows, None, math.inf)


def tiles(seen: list[Cell]) -> Iterator[Figure]:
    """The cells' colours, which lie on the ground and so hide nothing that stands on it."""
    for cell in seen:
        colour = (
            BLUE if cell.safe is None else RED if not cell.safe else GOLD if cell.seconds < _SOON else GREEN
        )
        for filled, opacity in ((True, 0.4), (False, 1.0)):
            yield Figure(SHADOWS, cell.x, cell.row, tile, (colour, filled), opacity=opacity, shadow=False)


def draw_labels(surface: pygame.Surface, renderer: Renderer, seen: list[Cell]) -> None:
    """A cross on each unsafe cell, and the seconds to a collision on the others."""
    size = round(0.3 * renderer.projection.column)
    for cell in seen:
        at = renderer.to_pixel(cell.x, cell.row - 0.08)
        if cell.safe is False:
            draw_text(surface, "×", at, round(1.4 * size), anchor="center", outline=RED)
        elif cell.seconds < _LONGEST_SHOWN:
            draw_text(surface, f"{cell.seconds:.1f}", at, size, anchor="center")


def draw_preferences(surface: pygame.Surface, model: Model, playback: Playback) -> None:
    """A bar for each action, from the lowest value to the highest. The action played is gold."""
    values = model.values(playback.observation) if model.policy.compiles else None
    line = max(min(surface.size) // 28, 10)
    size = round(0.7 * line)
    panel = pygame.Rect(0, line // 2, 9 * line, (len(ACTION_NAMES) + 0.6) * line)
    panel.right = surface.width - line // 2
    shade(surface, panel)
    for action, name in enumerate(ACTION_NAMES):
        y, colour = panel.top + (action + 0.8) * line, GOLD if action == playback.after.action else GREY
        draw_text(surface, name, (panel.left + 0.4 * line, y), size, colour, "midleft", None)
        share = float(action == playback.after.action) if values is None else _shares(values)[action]
        surface.fill(colour, (panel.left + 2.6 * line, y - 0.25 * line, 2 + 3.3 * line * share, 0.5 * line))
        if values is not None:
            text = f"{values[action]:.2f}" if abs(values[action]) < 100 else f"{values[action]:.3g}"
            draw_text(surface, text, (panel.right - 0.4 * line, y), size, WHITE, "midright", None)


def _shares(values: np.ndarray) -> np.ndarray:
    finite = np.nan_to_num(values).astype(float)
    return (finite - finite.min()) / (np.ptp(finite) or 1)


def _seconds(entry: float) -> float:
    return HALF_TIME * entry / (1 - entry) / TICKS_PER_SECOND if entry < 1 else math.inf
