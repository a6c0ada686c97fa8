"""The projection, and how a model made of blocks becomes a sprite.

Lengths are in columns: x runs right, y away from the viewer, z up. The viewer sees the top, the
front and the right side of each block.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pygame

Colour = tuple[int, int, int]
Span = tuple[float, float]
Point = tuple[float, float]

_OVERSAMPLING = 4
_FRONT_LIGHT, _SIDE_LIGHT = (0.80, 0.81, 0.88), (0.62, 0.64, 0.75)  # shade is a little blue
_SHADOW = (0, 0, 10, 56)
_SHADOW_FALL = (0.42, -0.10)  # x and y for each column of height


class Block(NamedTuple):
    """The blocks of a model may touch, but must not overlap."""

    x: Span
    y: Span
    z: Span
    colour: Colour


class Sprite(NamedTuple):
    image: pygame.Surface  # with premultiplied alpha
    corner: tuple[int, int]  # of the image, in pixels from the model's origin


class Projection(NamedTuple):
    """Pixels for one column of each axis. They are whole, so that rows meet without seams."""

    column: int
    lean: int  # to the right, for each row
    row: int
    rise: int

    @classmethod
    def of(cls, column: int) -> "Projection":
        return cls(column, round(0.18 * column), round(0.80 * column), round(0.76 * column))

    def point(self, x: float, y: float, z: float = 0.0) -> Point:
        return x * self.column + y * self.lean, -y * self.row - z * self.rise


def around(centre: float, length: float) -> Span:
    return centre - length / 2, centre + length / 2


def lit(colour: Colour, light: Sequence[float]) -> Colour:
    red, green, blue = (min(round(part * share), 255) for part, share in zip(colour, light, strict=True))
    return red, green, blue


def paint(blocks: Sequence[Block], projection: Projection, shadow: bool = True) -> Sprite:
    """Draw a model, in the order given if it is flat, with smooth edges and its shadow on the ground."""
    shapes: list[tuple[tuple[int, ...], list[Point]]] = []
    if shadow:
        shapes += [(_SHADOW, _shadow(block, projection)) for block in blocks]
    for block in _back_to_front(blocks) if any(block.z[1] for block in blocks) else blocks:
        shapes += _faces(block, projection)
    xs, ys = zip(*(point for _, points in shapes for point in points), strict=True)
    left, top = int(min(xs)) - 1, int(min(ys)) - 1
    size = int(max(xs)) + 2 - left, int(max(ys)) + 2 - top
    large = pygame.Surface((size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING), pygame.SRCALPHA)
    for colour, points in shapes:
        scaled = [((x - left) * _OVERSAMPLING, (y - top) * _OVERSAMPLING) for x, y in points]
        pygame.draw.polygon(large, colour, scaled)
    # Averaging opaque shapes with a clear black ground leaves colours premultiplied.
    return Sprite(pygame.transform.smoothscale(large, size), (left, top))


def _faces(block: Block, projection: Projection) -> list[tuple[Colour, list[Point]]]:
    (left, right), (near, far), (low, high), colour = block
    top = [(left, near, high), (right, near, high), (right, far, high), (left, far, high)]
    front = [(left, near, low), (right, near, low), (right, near, high), (left, near, high)]
    side = [(right, near, low), (right, far, low), (right, far, high), (right, near, high)]
    faces = [(lit(colour, _SIDE_LIGHT), side), (lit(colour, _FRONT_LIGHT), front)] if high > low else []
    return [(tone, [projection.point(*at) for at in corners]) for tone, corners in [*faces, (colour, top)]]


def _shadow(block: Block, projection: Projection) -> list[Point]:
    (left, right), (near, far), (low, high), _ = block
    corners = [(left, near, low), (left, far, low), (right, far, low)]
    corners += [(right, far, high), (right, near, high), (left, near, high)]
    return [projection.point(x + z * _SHADOW_FALL[0], y + z * _SHADOW_FALL[1]) for x, y, z in corners]


def _is_behind(a: Block, b: Block) -> bool:
    return min(a.x[1] - b.x[0], b.y[1] - a.y[0], a.z[1] - b.z[0]) < 1e-6


def _back_to_front(blocks: Sequence[Block]) -> list[Block]:
    hidden = {a: {b for b in blocks if _is_behind(b, a) and not _is_behind(a, b)} for a in blocks}
    ordered: list[Block] = []
    while hidden:
        ordered.append(min(hidden, key=lambda block: len(hidden[block])))
        del hidden[ordered[-1]]
        for others in hidden.values():
            others.discard(ordered[-1])
    return ordered
