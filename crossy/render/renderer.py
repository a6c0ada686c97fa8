"""The world at one tick, seen by a camera that follows the main player."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pygame

from crossy.errors import InputError
from crossy.game import Game
from crossy.render import ground
from crossy.render.blocks import Block, Projection, Sprite, paint
from crossy.render.figures import FOOTING, Figure, lane_figures, player_figures
from crossy.render.models import DARK, LAMP
from crossy.render.pose import Pose
from crossy.render.text import draw_text
from crossy.rules import End, Rules

SIZE = (640, 560)
MIN_SIDE, MAX_SIDE = 96, 2560
CAPTIONS = {
    End.CAR: "Hit by a car",
    End.TRAIN: "Hit by a train",
    End.WATER: "Fell in the water",
    End.EDGE: "Went over the edge",
    End.IDLE: "Idled too long",
    End.LIMIT: "Reached the step limit",
    End.EAGLE: "Taken by the eagle",
}
_MARGIN = 1.5  # columns in view beyond the edge
_PLAYER_LEVEL = 0.68  # of the picture's height, from the top
_CAMERA_TICKS = 10  # in which the camera makes up two thirds of its lag
_CAMERA_CUT = 5  # rows; from further away the camera jumps
_OPACITIES = 16


class Renderer:
    """Draws games under `rules` on surfaces of `size`. The width sets the scale, and the height the rows."""

    def __init__(self, rules: Rules, size: tuple[int, int] = SIZE) -> None:
        if not MIN_SIDE <= min(size) <= max(size) <= MAX_SIDE:
            raise InputError(
                f"a picture cannot be {size[0]}x{size[1]}; use sides of {MIN_SIDE} to {MAX_SIDE} pixels"
            )
        self.rules, self.size = rules, size
        self.projection = Projection.of(max(round(size[0] / (2 * (rules.edge + _MARGIN))), 4))
        leaning = self.projection.lean * (size[1] / self.projection.row / 2 + 1)
        self._reach = math.ceil((size[0] / 2 + leaning) / self.projection.column)  # columns ever in view
        self._camera, self._tick = 0.0, math.inf
        self._origin = 0, 0  # the pixel of row 0, column 0

    def draw(
        self,
        surface: pygame.Surface,
        game: Game,
        player: Pose,
        ghosts: Iterable[Pose] = (),
        hud: bool = True,
        marks: Iterable[Figure] = (),
    ) -> None:
        """Draw the map of `game` at the tick of `player`, with the score and the ending if `hud` is true.

        `marks` are further figures, such as an overlay's.
        """
        self._follow(player)
        rows = self.rows()
        lanes = {row: game.lane(row, player.tick) for row in range(rows.start, rows.stop + 1)}
        figures = list(marks)
        for row in rows:
            lane = lanes[row]
            self._draw_ground(surface, lane, lanes[row + 1]["kind"])
            ringing = game.ringing(row, player.tick) if lane["kind"] == "rail" else 0
            figures += lane_figures(lane, ringing, self.rules.last_column, self._reach)
        # Players in one place are drawn once: a population starts as a single ghost, not a solid one.
        for pose in dict.fromkeys([*ghosts, None]):
            shown = pose or player
            if rows.start <= shown.row <= rows.stop:
                figures += player_figures(shown, _footing(lanes, shown.row), ghost=pose is not None)
        figures.sort(key=lambda figure: (figure.layer, -figure.row, figure.x))
        surface.fblits([self._placed(figure) for figure in figures], pygame.BLEND_PREMULTIPLIED)
        if hud:
            self.draw_hud(surface, player)

    def to_pixel(self, x: float, row: float, height: float = 0.0) -> tuple[int, int]:
        """Where a point of the world is in the last frame drawn. Whole numbers are the middles of cells."""
        right, down = self.projection.point(x, row, height)
        return self._origin[0] + round(right), self._origin[1] + round(down)

    def cell(self, x: float, row: float, size: float = 1.0) -> list[tuple[int, int]]:
        """The corners of a square on the ground in the last frame drawn, for `pygame.draw.polygon`."""
        corners = (-1, -1), (1, -1), (1, 1), (-1, 1)
        return [self.to_pixel(x + right * size / 2, row + up * size / 2) for right, up in corners]

    def rows(self) -> range:
        """The rows in the last frame drawn, with those below it whose trees reach into it."""
        top = self._origin[1] / self.projection.row
        return range(math.floor(top - self.size[1] / self.projection.row) - 1, math.ceil(top) + 1)

    def _follow(self, player: Pose) -> None:
        lag, elapsed = self._camera - player.row, player.tick - self._tick
        cut = elapsed < 0 or player.tick == 0 or abs(lag) > _CAMERA_CUT
        self._camera = player.row + (0 if cut else lag * math.exp(-elapsed / _CAMERA_TICKS))
        self._tick = player.tick
        width, height = self.size
        down = round(_PLAYER_LEVEL * height + self._camera * self.projection.row)
        middle_row = (down - height / 2) / self.projection.row
        self._origin = round(width / 2 - middle_row * self.projection.lean), down

    def _draw_ground(self, surface: pygame.Surface, lane: dict[str, Any], beyond: str) -> None:
        kind, row = lane["kind"], lane["row"]
        bound = 0.5 + (self.rules.last_column if kind == "grass" else self.rules.edge)
        variant = 0 if kind in ("road", "rail") else row % ground.VARIANTS
        image = _strip(kind, beyond, variant, bound, self._reach, self.projection)
        x, y = self.to_pixel(0, row)
        surface.blit(image, (x - image.width // 2, y - image.height // 2))

    def _placed(self, figure: Figure) -> tuple[pygame.Surface, tuple[int, int]]:
        opacity = round(figure.opacity * _OPACITIES) * 255 // _OPACITIES
        image, (left, top) = _sprite(figure.model, figure.options, self.projection, figure.shadow, opacity)
        x, y = self.to_pixel(figure.x, figure.row, figure.height)
        return image, (x + left, y + top)

    def draw_hud(self, surface: pygame.Surface, player: Pose) -> None:
        """Draw the score and the ending."""
        width, height = self.size
        unit = min(width, height) / 14
        draw_text(surface, str(player.score), (0.4 * unit, 0.35 * unit), round(1.3 * unit))
        if player.end:
            banner = pygame.Rect(0, 0, (1.2 + 0.37 * len(CAPTIONS[player.end])) * unit, 1.4 * unit)
            banner.center = width // 2, round(0.28 * height)
            surface.fill(DARK, banner)
            surface.fill(LAMP, (banner.left, banner.bottom, banner.width, max(0.1 * unit, 1)))
            draw_text(
                surface,
                CAPTIONS[player.end],
                banner.center,
                round(0.72 * unit),
                anchor="center",
                outline=None,
            )


def pixels(surface: pygame.Surface) -> np.ndarray:
    """A copy of a surface as an array of shape (height, width, 3)."""
    data = bytearray(pygame.image.tobytes(surface, "RGB"))
    return np.frombuffer(data, np.uint8).reshape(surface.height, surface.width, 3)


def _footing(lanes: dict[int, dict[str, Any]], row: float) -> float:
    near, far = (FOOTING.get(lanes[at]["kind"], 0.0) for at in (math.floor(row), math.ceil(row)))
    return near + (far - near) * (row % 1)


_strip = lru_cache(maxsize=128)(ground.strip)


@lru_cache(maxsize=512)
def _sprite(
    model: Callable[..., list[Block]],
    options: tuple[Any, ...],
    projection: Projection,
    shadow: bool,
    opacity: int,
) -> Sprite:
    if opacity == 255:
        return paint(model(*options), projection, shadow)
    solid = _sprite(model, options, projection, shadow, 255)
    image = solid.image.copy()
    image.fill((opacity,) * 4, special_flags=pygame.BLEND_RGBA_MULT)
    return Sprite(image, solid.corner)
