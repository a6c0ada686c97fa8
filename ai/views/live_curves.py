"""The curves of a run in progress: validation as the headline, and the learner's own below it."""

import math
from collections import defaultdict

import numpy as np

from ai.views.live import Bulletin
from ai.wording import score_text
from crossy.render import draw_text, pygame
from crossy.render.blocks import Colour
from crossy.render.panels import BACKGROUND, BLUE, CARD, GOLD, GREY, RULE

MAX_POINTS = 400
_COLUMNS, _ROWS, _GAP = 3, 3, 10
_HEADLINE = ("validation", "best_eval")


class ThinnedCurve:
    """Points of (steps, value), ever more thinly kept, so that a long run costs no more than a short one."""

    def __init__(self) -> None:
        self.points: list[tuple[int, float]] = []
        self._count, self._stride = 0, 1

    def add(self, steps: int, value: float) -> None:
        if not math.isfinite(value):
            return
        if (self._count - 1) % self._stride:  # the newest point is kept only until the next
            self.points.pop()
        self.points.append((steps, value))
        self._count += 1
        if len(self.points) > MAX_POINTS:
            self.points, self._stride = self.points[::2], 2 * self._stride


class Curves:
    def __init__(self) -> None:
        self.curves: defaultdict[str, ThinnedCurve] = defaultdict(ThinnedCurve)
        self.latest = Bulletin("", 0.0, 0, {})

    def add(self, bulletin: Bulletin) -> None:
        self.latest = bulletin
        for name, value in bulletin.metrics.items():
            self.curves[name].add(bulletin.steps, value)

    def draw(self, surface: pygame.Surface) -> None:
        surface.fill(BACKGROUND)
        latest, width = self.latest, surface.width - 2 * _GAP
        draw_text(surface, latest.label[:30], (_GAP, 10), 20, outline=None)
        spent = f"{_short(latest.steps)} steps    {latest.progress:.0%}"
        draw_text(surface, spent, (_GAP + width, 13), 15, GREY, "topright", None)
        surface.fill(RULE, (_GAP, 34, width, 3))
        surface.fill(GOLD, (_GAP, 34, width * latest.progress, 3))
        names = [name for name in self.curves if name not in _HEADLINE][: _COLUMNS * _ROWS]
        across, down = (width + _GAP) // _COLUMNS, surface.height // 6
        top = surface.height - down * math.ceil(len(names) / _COLUMNS)
        self._draw_headline(surface, pygame.Rect(_GAP, 46, width, top - 46 - _GAP))
        for index, name in enumerate(names):
            row, column = divmod(index, _COLUMNS)
            self._draw_small(
                surface, pygame.Rect(_GAP + column * across, top + row * down, across, down), name
            )

    def _draw_headline(self, surface: pygame.Surface, card: pygame.Rect) -> None:
        pygame.draw.rect(surface, CARD, card, border_radius=6)
        draw_text(surface, "validation score", (card.left + 10, card.top + 10), 16, BLUE, outline=None)
        validation, best = (self.curves[name].points for name in _HEADLINE)
        if not best:
            return
        draw_text(
            surface,
            f"best {score_text(best[-1][1])}",
            (card.right - 10, card.top + 8),
            22,
            GOLD,
            "topright",
            None,
        )
        plot = pygame.Rect(card.left + 46, card.top + 42, card.width - 60, card.height - 68)
        values = [value for _, value in validation + best]
        low, high = min(0, *values), max(0, *values)
        for share in (0, 0.5, 1):
            x, y = plot.left + share * plot.width, plot.bottom - share * plot.height
            pygame.draw.line(surface, RULE, (plot.left, y), (plot.right, y))
            draw_text(
                surface, _short(low + share * (high - low)), (plot.left - 6, y), 12, GREY, "midright", None
            )
            anchor = "topright" if share == 1 else "midtop"
            draw_text(
                surface, _short(share * self.latest.steps), (x, plot.bottom + 7), 12, GREY, anchor, None
            )
        self._plot(surface, plot, validation, (low, high), BLUE)
        self._plot(surface, plot, best, (low, high), GOLD)

    def _draw_small(self, surface: pygame.Surface, place: pygame.Rect, name: str) -> None:
        card, points = (
            pygame.Rect(place.topleft, (place.width - _GAP, place.height - _GAP)),
            self.curves[name].points,
        )
        pygame.draw.rect(surface, CARD, card, border_radius=6)
        draw_text(surface, name[:18], (card.left + 7, card.top + 7), 12, GREY, outline=None)
        if points:
            values = [value for _, value in points]
            draw_text(
                surface,
                _short(values[-1]),
                (card.right - 7, card.top + 7),
                12,
                anchor="topright",
                outline=None,
            )
            plot = pygame.Rect(card.left + 7, card.top + 26, card.width - 14, card.height - 34)
            self._plot(surface, plot, points, (min(values), max(values)), BLUE)

    def _plot(
        self,
        surface: pygame.Surface,
        plot: pygame.Rect,
        points: list[tuple[int, float]],
        span: tuple[float, float],
        colour: Colour,
    ) -> None:
        if not points:
            return
        shares = (np.array(points) - (0, span[0])) / (max(self.latest.steps, 1), span[1] - span[0] or 1)
        pixels = (plot.bottomleft + shares * (plot.width, -plot.height)).tolist()
        pygame.draw.aalines(surface, colour, False, [pixels[0], *pixels])
        pygame.draw.aacircle(surface, colour, pixels[-1], 3)


def _short(number: float) -> str:
    """Three digits, as in 0.0123, 45.6 or 7.89M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"
