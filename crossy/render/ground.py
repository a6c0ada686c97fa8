"""The flat background of a row: one strip, wider than the picture."""

import random

import pygame

from crossy.render.blocks import Block, Colour, Projection, Span, around, lit, paint

WATER = ("logs", "lilies")
VARIANTS = 6  # even, so that grass alternates
_GRASS = ((176, 228, 98), (166, 220, 90))
_BASE = {"road": (84, 90, 112), "rail": (158, 148, 156), "logs": (92, 196, 250), "lilies": (92, 196, 250)}
_OUT_OF_BOUNDS = (206, 214, 224)  # multiplies the ground where no player can be
_DEPTH = (-0.6, 0.6)  # more than a row, so that the strip's own edges are solid


def strip(
    kind: str, beyond: str, variant: int, bound: float, reach: int, projection: Projection
) -> pygame.Surface:
    """A row of `kind` from x = -`reach` to `reach`, below one of kind `beyond`, shaded past ±`bound`."""
    across = (-reach - 1.0, reach + 1.0)
    base = _GRASS[variant % 2] if kind == "grass" else _BASE[kind]
    marks = [_flat(across, _DEPTH, base), *_details(kind, beyond, base, reach, random.Random(variant))]
    if kind in WATER and beyond not in WATER:
        marks += [_flat(across, (0.27, 0.6), (74, 170, 232)), _flat(across, (0.37, 0.6), (134, 104, 84))]
    elif kind != "grass" and beyond == "grass":
        marks += [
            _flat(across, (0.33, 0.6), lit(base, (0.84,) * 3)),
            _flat(across, (0.40, 0.6), (116, 164, 72)),
        ]
    sprite = paint(marks, projection, shadow=False)
    size = 2 * reach * projection.column, projection.row
    image, shade = pygame.Surface(size), pygame.Surface(size)
    middle = size[0] // 2, size[1] // 2
    image.blit(sprite.image, (middle[0] + sprite.corner[0], middle[1] + sprite.corner[1]))
    board = paint([_flat((-bound, bound), _DEPTH, (255, 255, 255))], projection, shadow=False)
    shade.fill(_OUT_OF_BOUNDS)
    corner = middle[0] + board.corner[0], middle[1] + board.corner[1]
    shade.blit(board.image, corner, special_flags=pygame.BLEND_PREMULTIPLIED)
    image.blit(shade, special_flags=pygame.BLEND_RGB_MULT)
    return image


def _flat(x: Span, y: Span, colour: Colour) -> Block:
    return Block(x, y, (0, 0), colour)


def _details(kind: str, beyond: str, base: Colour, reach: int, chance: random.Random) -> list[Block]:
    columns = range(-reach, reach + 1)
    if kind == "road":
        return [
            _flat(around(x, 0.9), (0.43, 0.6), (196, 202, 218)) for x in columns if x % 2 and beyond == kind
        ]
    if kind == "rail":
        marks = [
            _flat(around(x / 2, 0.2), around(-0.03, 0.72), (122, 88, 76))
            for x in range(-2 * reach, 2 * reach)
        ]
        for y in (-0.22, 0.18):
            marks.append(_flat((-reach, reach), (y - 0.07, y), (88, 88, 112)))
            marks.append(_flat((-reach, reach), (y, y + 0.06), (222, 226, 240)))
        return marks
    spots = [
        (x + chance.uniform(-0.35, 0.35), chance.uniform(-0.35, 0.2))
        for x in columns
        if chance.random() < 0.3
    ]
    if kind in WATER:
        return [
            _flat(around(x, chance.uniform(0.3, 0.7)), around(y, 0.06), (136, 214, 254)) for x, y in spots
        ]
    marks = [_flat(around(x, 1), _DEPTH, lit(base, (0.97, 0.98, 0.96))) for x in columns if x % 2]
    for x, y in spots:
        petals = chance.choice([(255, 255, 255), (255, 236, 120), (132, 196, 72), (132, 196, 72)])
        marks += [
            _flat(around(x, 0.16), around(y, 0.06), petals),
            _flat(around(x, 0.06), around(y, 0.18), petals),
        ]
    return marks
