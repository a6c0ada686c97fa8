"""The layout of the raw observation, `obs_type="grid"`: its channels, and a name for each entry.

The grid is a picture of the cells around the player as they are now, with the furthest row on top.
It is centred on the player's nearest column, so it has one shape on boards of any width.
"""

import math
from enum import IntEnum

from crossy.features import ROW_NAMES, ROWS_AHEAD, column_name, swap_sides

COLUMNS_ASIDE = 7


class Channel(IntEnum):
    """The first five are the kinds of lane, in the order of `Kind`."""

    GRASS = 0
    LILIES = 1
    ROAD = 2
    RAIL = 3
    LOGS = 4
    TREE = 5
    PAD = 6
    TRAFFIC_LEFTWARD = 7
    TRAFFIC_RIGHTWARD = 8
    LOG_LEFTWARD = 9
    LOG_RIGHTWARD = 10
    TRAFFIC_SPEED = 11
    LOG_SPEED = 12
    LIGHT = 13
    EDGE = 14
    PLAYER = 15
    LAST_ACTION = 16
    IDLE = 17


CHANNELS = tuple(channel.name.lower() for channel in Channel)
ROWS = range(ROWS_AHEAD, -2, -1)  # counted from the player, as are the columns
COLUMNS = range(-COLUMNS_ASIDE, COLUMNS_ASIDE + 1)
SHAPE = (len(CHANNELS), len(ROWS), len(COLUMNS))
SIZE = math.prod(SHAPE)


def entry_name(channel: str, row: int, column: int) -> str:
    return f"grid_{channel}_{ROW_NAMES[row]}_{column_name(column)}"


ENTRIES = tuple(
    entry_name(channel, row, column) for channel in CHANNELS for row in ROWS for column in COLUMNS
)


def mirror_image(name: str) -> tuple[str, int]:
    """The entry that takes this one's place when left and right are swapped, and its sign."""
    return swap_sides(name), -1 if "_speed_" in name else 1


# What a dense network reads: for each channel and row, the first and last column. The mirror images of
# these are read too. Values that fill a whole row are read once, and movers mostly where they come from.
_ONCE_A_ROW = dict.fromkeys(ROWS, (0, 0))
_READ = {
    **dict.fromkeys(["grass", "lilies", "road", "rail", "logs"], _ONCE_A_ROW),
    **dict.fromkeys(["traffic_speed", "log_speed", "light"], _ONCE_A_ROW),
    "tree": {-1: (0, 1), 0: (1, 3), 1: (0, 4), 2: (0, 3), 3: (0, 1)},
    "pad": {-1: (0, 1), 0: (1, 1), 1: (0, 5), 2: (0, 4), 3: (0, 2)},
    "traffic_leftward": {-1: (-1, 3), 0: (-1, 4), 1: (-2, 4), 2: (-1, 5), 3: (0, 4)},
    "log_leftward": {-1: (-1, 2), 0: (-2, 2), 1: (-2, 4), 2: (-2, 4), 3: (-1, 3)},
    "edge": {0: (1, 5)},
    "player": {0: (1, 1)},
    "last_action": {-1: (0, 0), 0: (0, 1), 1: (0, 0)},
    "idle": {0: (0, 0)},
}


def _inputs() -> tuple[str, ...]:
    names = {
        entry_name(channel, row, column)
        for channel, spans in _READ.items()
        for row, (first, last) in spans.items()
        for column in range(first, last + 1)
    }
    names |= {swap_sides(name) for name in names}
    return tuple(name for name in ENTRIES if name in names)


INPUTS = _inputs()
