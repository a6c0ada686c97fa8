"""The colours and the furniture of what is drawn over the game or beside it."""

from collections.abc import Sequence

import pygame

from crossy.render.models import WHITE
from crossy.render.text import draw_text

BACKGROUND, CARD, RULE, GREY = (28, 30, 42), (40, 43, 59), (66, 70, 92), (168, 175, 198)
GOLD, GREEN, RED, BLUE = (255, 206, 62), (20, 200, 120), (245, 66, 84), (92, 180, 255)
_LINE = 20  # pixels


def shade(surface: pygame.Surface, area: pygame.Rect) -> None:
    """Darken an area, so that text reads on it."""
    veil = pygame.Surface(area.size, pygame.SRCALPHA)
    pygame.draw.rect(veil, (*BACKGROUND, 225), veil.get_rect(), border_radius=min(area.height // 16, 8))
    surface.blit(veil, area)


def draw_footer(surface: pygame.Surface, lines: Sequence[str]) -> None:
    """A band along the bottom: the state of things in the first line, and help in the others."""
    band = pygame.Rect(0, 0, surface.width, len(lines) * _LINE + 6)
    band.bottom = surface.height
    veil = pygame.Surface(band.size)
    veil.fill(BACKGROUND)
    veil.set_alpha(215)
    surface.blit(veil, band)
    for index, line in enumerate(lines):
        at = 10, band.top + 4 + (index + 0.5) * _LINE
        draw_text(surface, line, at, 13 if index else 15, GREY if index else WHITE, "midleft", None)
