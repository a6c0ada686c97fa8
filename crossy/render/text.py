"""Outlined text that reads on any background."""

import math
from functools import lru_cache

import pygame

from crossy.render.blocks import Colour, Point
from crossy.render.models import DARK, WHITE

_MAX_CHARACTERS = 400


def draw_text(
    surface: pygame.Surface,
    text: str,
    at: Point,
    size: int = 20,
    colour: Colour = WHITE,
    anchor: str = "topleft",
    outline: Colour | None = DARK,
) -> pygame.Rect:
    """Draw text about `size` pixels high. `anchor` names the point of a `pygame.Rect` that lies `at`."""
    image = _lettering(text[:_MAX_CHARACTERS].replace("\0", ""), max(size, 6), colour, outline)
    place = image.get_rect(**{anchor: (round(at[0]), round(at[1]))})
    surface.blit(image, place)
    return place


@lru_cache(maxsize=512)
def _lettering(text: str, size: int, colour: Colour, outline: Colour | None) -> pygame.Surface:
    pygame.font.init()
    font = pygame.font.Font(None, round(size * 1.4))  # not kept: a font does not outlive pygame.quit()
    letters = font.render(text, True, colour)
    if outline is None:
        return letters
    rim, border = font.render(text, True, outline), max(round(size / 12), 1)
    image = pygame.Surface((letters.width + 2 * border, letters.height + 2 * border), pygame.SRCALPHA)
    for step in range(16):
        angle = step * math.tau / 16
        image.blit(rim, (round(border * (1 + math.cos(angle))), round(border * (1 + math.sin(angle)))))
    image.blit(letters, (border, border))
    return image
