"""The art: everything that stands or moves, as blocks around the middle of its cell.

Vehicles point to the right and are `length` columns long, exactly as the game has them. The
chicken's body is half a column wide, which is the default rules' margin on either side.
"""

from crossy.render.blocks import Block, Colour, Span, around, lit
from crossy.rules import Action

WHITE, DARK, GLASS, STEEL = (255, 255, 255), (44, 46, 62), (66, 96, 140), (196, 202, 218)
RED, ORANGE, LAMP, FOAM = (245, 66, 84), (255, 158, 44), (255, 240, 160), (222, 246, 255)
BARK, WOOD = (150, 96, 66), (228, 180, 122)
PAINTS = ((255, 98, 80), (255, 206, 62), (72, 168, 255), (172, 120, 250), (64, 214, 168), (255, 134, 186))
LEAVES = ((122, 196, 58), (86, 176, 74), (148, 204, 56))
LOG_TOP, PAD_TOP = 0.16, 0.05
_SKIN = 0.012  # the thickness of windows, lamps and eyes


def chicken(facing: Action, stretch: float, flapping: bool) -> list[Block]:
    wing, wing_z = (0.46, (0.42, 0.50)) if flapping else (0.34, (0.27, 0.47))
    blocks = [
        Block(around(0, 0.50), (-0.30, 0.26), (0.17, 0.54), WHITE),
        Block(around(0, 0.42), (-0.10, 0.26), (0.54, 0.92), WHITE),
        Block(around(0, 0.30), (-0.41, -0.30), (0.38, 0.64), WHITE),
        Block(around(0, 0.13), (-0.04, 0.22), (0.92, 1.07), RED),
        Block(around(0, 0.15), (0.26, 0.44), (0.66, 0.77), ORANGE),
        Block(around(0, 0.11), (0.26, 0.35), (0.52, 0.66), RED),
    ]
    for side in (-1, 1):
        blocks += [
            Block(_span(side * 0.25, side * wing), (-0.20, 0.14), wing_z, (236, 238, 246)),
            Block(_span(side * 0.21, side * (0.21 + _SKIN)), (0.08, 0.17), (0.73, 0.83), DARK),
            Block(around(side * 0.14, 0.07), (0.26, 0.26 + _SKIN), (0.77, 0.86), DARK),
            Block(around(side * 0.13, 0.07), (-0.08, -0.01), (0.04, 0.17), ORANGE),
            Block(around(side * 0.13, 0.15), (-0.11, 0.15), (0.0, 0.04), ORANGE),
        ]
    spread = stretch**-0.25
    turned = (_turned(block, facing) for block in blocks)
    return [Block(_times(x, spread), _times(y, spread), _times(z, stretch), c) for x, y, z, c in turned]


def eagle(wings_up: bool) -> list[Block]:
    """An eagle that faces the viewer, with its talons around height 0."""
    brown, dark_brown = (112, 72, 48), (78, 50, 38)
    blocks = [
        Block(around(0, 0.56), (-0.35, 0.45), (0.18, 0.62), brown),
        Block(around(0, 0.42), (-0.50, -0.10), (0.62, 1.02), WHITE),
        Block(around(0, 0.18), (-0.70, -0.50), (0.64, 0.82), PAINTS[1]),
        Block(around(0, 0.48), (0.45, 0.90), (0.42, 0.52), dark_brown),
    ]
    for side in (-1, 1):
        blocks += [
            Block(around(side * 0.15, 0.10), (-0.30, -0.10), (-0.2, 0.18), PAINTS[1]),
            Block(around(side * 0.14, 0.08), (-0.50 - _SKIN, -0.50), (0.85, 0.94), DARK),
        ]
        for part, colour in enumerate((brown, brown, dark_brown)):
            across = _span(side * (0.28 + 0.4 * part), side * (0.68 + 0.4 * part))
            level = 0.5 + 0.11 * part * (1 if wings_up else -1)
            blocks.append(Block(across, (-0.30, 0.40 - 0.1 * part), around(level, 0.12), colour))
    return blocks


def speck(colour: Colour, size: float) -> list[Block]:
    """A feather or a drop."""
    return [Block(around(0, size), around(0, size), (0, size), colour)]


def hop_shadow() -> list[Block]:
    return [Block(around(0.08, 0.56), around(-0.04, 0.54), (0, 0), (0, 0, 10))]


def tile(colour: Colour, filled: bool) -> list[Block]:
    """A mark on a cell: a square, or its rim."""
    whole, rims = around(0, 0.86), (around(-0.39, 0.08), around(0.39, 0.08))
    spans = [(whole, whole)] if filled else [span for rim in rims for span in ((rim, whole), (whole, rim))]
    return [Block(x, y, (0, 0), colour) for x, y in spans]


def tree(tiers: int, shade: int) -> list[Block]:
    leaves = LEAVES[shade]
    blocks = [Block(around(0, 0.28), around(0, 0.28), (0, 0.28), BARK)]
    for tier in range(tiers):
        low = 0.28 + 0.32 * tier
        blocks += [
            Block(around(0, 0.72), around(0, 0.66), (low, low + 0.07), lit(leaves, (0.8, 0.86, 0.9))),
            Block(around(0, 0.72), around(0, 0.66), (low + 0.07, low + 0.32), leaves),
        ]
    top = 0.28 + 0.32 * tiers
    return [
        *blocks,
        Block(around(0, 0.42), around(0, 0.38), (top, top + 0.14), lit(leaves, (1.14, 1.1, 1.1))),
    ]


def pad(flowering: bool) -> list[Block]:
    green, z = (46, 186, 104), (0, PAD_TOP)
    blocks = [
        Block(around(0, 0.58), (0.26, 0.36), z, green),
        Block(around(0, 0.78), (-0.26, 0.26), z, green),
        Block((-0.29, 0.04), (-0.36, -0.26), z, green),
        Block((0.15, 0.29), (-0.36, -0.26), z, green),
        Block(around(0, 0.44), around(0, 0.34), (PAD_TOP, PAD_TOP + 0.001), (96, 214, 128)),
    ]
    flower = [
        Block((0.22, 0.40), (0.17, 0.33), (PAD_TOP, 0.15), PAINTS[5]),
        Block((0.27, 0.35), (0.21, 0.29), (0.15, 0.19), LAMP),
    ]
    return blocks + flower * flowering


def log(length: float) -> list[Block]:
    end = length / 2
    blocks = [
        Block((-end, end), around(0, 0.64), (-0.06, 0.09), BARK),
        Block((-end, end), around(0, 0.46), (0.09, LOG_TOP), lit(BARK, (1.12, 1.12, 1.1))),
        Block((end, end + 0.03), around(0, 0.46), (-0.03, 0.12), WOOD),
        Block((-end - 0.08, end + 0.12), around(-0.02, 0.76), (-0.06, -0.06), (168, 228, 255)),
    ]
    for notch in range(int(length * 1.5)):
        x, y = around((notch + 0.5) / 1.5 - end, 0.38), around((notch * 2 % 3 - 1) * 0.13, 0.05)
        blocks.append(Block(x, y, (LOG_TOP, LOG_TOP + 0.001), lit(BARK, (0.84, 0.82, 0.84))))
    return blocks


def vehicle(length: float, paint: int, leftward: bool) -> list[Block]:
    blocks = (_truck if length > 2.5 else _car)(length / 2, PAINTS[paint])
    return _mirrored(blocks) if leftward else blocks


def carriage(length: float, leading: bool, leftward: bool) -> list[Block]:
    end, width = length / 2 - 0.05, around(0, 0.76)
    nose = end - 0.4 * leading
    blocks = [
        Block(around(0, length), around(0, 0.5), (0.04, 0.2), DARK),
        Block((-end, end), width, (0.2, 0.42), RED),
        Block((-end, end), width, (0.42, 0.5), PAINTS[1]),
        Block((-end, nose), width, (0.5, 0.92), (244, 246, 252)),
        Block((-end + 0.15, nose - 0.15), around(0, 0.46), (0.92, 1.0), STEEL),
    ]
    panes = max(int((nose + end) / 0.7), 1)
    for pane in range(panes):
        x = around(-end + (pane + 0.5) * (nose + end) / panes, 0.44)
        blocks.append(Block(x, (width[0] - _SKIN, width[0]), (0.58, 0.82), GLASS))
    if leading:
        blocks += [Block((nose, nose + 0.2), around(0, 0.64), (0.5, 0.82), GLASS), *_lamps(end, 0.28, LAMP)]
    return _mirrored(blocks) if leftward else blocks


def signal(burning: int | None) -> list[Block]:
    """A crossing light on the far side of its rail; `burning` is the lamp that is on, 0 or 1."""
    y = (0.42, 0.50)
    blocks = [Block(around(0, 0.1), y, (0.2 * i, 0.2 * i + 0.2), (WHITE, RED)[i % 2]) for i in range(5)]
    blocks.append(Block(around(0, 0.68), y, (1.0, 1.36), DARK))
    for lamp in (0, 1):
        on, x = lamp == burning, 0.34 * lamp - 0.17
        size, colour = (0.34, (255, 48, 48)) if on else (0.18, (110, 62, 76))
        blocks.append(Block(around(x, size), (0.38, y[0]), around(1.18, size), colour))
        if on:
            blocks.append(Block(around(x, 0.16), (0.36, 0.38), around(1.18, 0.16), LAMP))
    return blocks


def _car(end: float, paint: Colour) -> list[Block]:
    cabin, width = (-0.66 * end, 0.40 * end), around(0, 0.70)
    return [
        Block((-end, end), width, (0.12, 0.20), STEEL),
        Block((-end, end), width, (0.20, 0.44), paint),
        Block((-end, cabin[0]), around(0, 0.22), (0.44, 0.441), lit(paint, (1.2, 1.25, 1.35))),
        Block((cabin[1], end), around(0, 0.22), (0.44, 0.441), lit(paint, (1.2, 1.25, 1.35))),
        Block(cabin, around(0, 0.58), (0.44, 0.66), GLASS),
        Block(around(-0.18 * end, 0.08), (-0.29 - _SKIN, -0.29), (0.44, 0.66), WHITE),
        Block(cabin, around(0, 0.58), (0.66, 0.73), WHITE),
        *_wheels(-0.58 * end, 0.58 * end),
        *_lamps(end, 0.29, LAMP),
        *_lamps(-end - _SKIN, 0.29, RED),
    ]


def _truck(end: float, paint: Colour) -> list[Block]:
    cab, width, front = end - 0.8, around(0, 0.70), (-0.35 - _SKIN, -0.35)
    return [
        Block((-end, end), width, (0.12, 0.24), (98, 102, 124)),
        Block((-end, cab - 0.1), width, (0.24, 0.98), (244, 246, 252)),
        Block((-end + 0.18, cab - 0.28), front, (0.52, 0.74), paint),
        Block((-end + 0.18, cab - 0.28), around(0, 0.4), (0.98, 0.981), (222, 227, 240)),
        Block((cab, end), width, (0.24, 0.52), paint),
        Block((cab, cab + 0.2), width, (0.52, 0.76), paint),
        Block((cab + 0.2, end - 0.12), width, (0.52, 0.76), GLASS),
        Block((cab, end - 0.12), width, (0.76, 0.84), paint),
        *_wheels(-end + 0.35, -end + 0.78, end - 0.42),
        *_lamps(end, 0.32, LAMP),
    ]


def _wheels(*places: float) -> list[Block]:
    tyres = [Block(around(x, 0.32), (-0.40, -0.35), (0, 0.28), DARK) for x in places]
    return tyres + [Block(around(x, 0.12), (-0.41, -0.40), (0.08, 0.20), STEEL) for x in places]


def _lamps(x: float, z: float, colour: Colour) -> list[Block]:
    return [Block((x, x + _SKIN), around(y, 0.16), (z, z + 0.11), colour) for y in (-0.22, 0.22)]


def _span(a: float, b: float) -> Span:
    return min(a, b), max(a, b)


def _times(span: Span, factor: float) -> Span:
    return _span(span[0] * factor, span[1] * factor)


def _mirrored(blocks: list[Block]) -> list[Block]:
    return [block._replace(x=_times(block.x, -1)) for block in blocks]


def _turned(block: Block, facing: Action) -> Block:
    """A block of a symmetric model that faces up, for the model facing another way."""
    along = _times(block.y, -1 if facing in (Action.DOWN, Action.LEFT) else 1)
    return (
        block._replace(x=along, y=block.x)
        if facing in (Action.LEFT, Action.RIGHT)
        else block._replace(y=along)
    )
