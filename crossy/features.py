"""The names of the observation's entries, their order, and the groups that a model can read."""

import re
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any

from crossy.rules import ACTION_NAMES, KIND_NAMES

ROWS_AHEAD = 3
COLUMNS_ASIDE = 3
HALF_TIME = 24.0  # ticks; a time t is given as t / (t + HALF_TIME), so that none saturates


def column_name(column: int) -> str:
    """The name of a column, counted from the player's."""
    return f"left{-column}" if column < 0 else f"right{column}" if column else "centre"


ROW_NAMES = {-1: "behind", 0: "here"} | {row: f"ahead{row}" for row in range(1, ROWS_AHEAD + 1)}
COLUMN_NAMES = {column: column_name(column) for column in range(-COLUMNS_ASIDE, COLUMNS_ASIDE + 1)}
CELL_ENTRIES = ("safe", "ttc", "slack", "opens", "free")
LANE_ENTRIES = (
    *KIND_NAMES,
    *("traffic", "flow", "light", "ringing", "gap_left", "gap_right", "wall_left", "wall_right"),
)
PLAYER_ENTRIES = (
    *(f"survives_{action}" for action in ACTION_NAMES),
    *(f"blocked_{action}" for action in ACTION_NAMES[:4]),
    *(f"last_{action}" for action in ACTION_NAMES),
    *("idle", "retreat", "x", "x_offset", "standing_ttc", "edge_left", "edge_right", "way_opens"),
)
ROW_ENTRIES = (
    *(f"{column}_{entry}" for entry in CELL_ENTRIES for column in COLUMN_NAMES.values()),
    *LANE_ENTRIES,
)

FEATURES: tuple[str, ...] = (
    *PLAYER_ENTRIES,
    *(f"{row}_{entry}" for row in ROW_NAMES.values() for entry in ROW_ENTRIES),
)


def _offsets(name: str, entries: tuple[str, ...]) -> Any:
    return IntEnum(name, [entry.upper() for entry in entries], start=0)


# Offsets for compiled code: of the player's entries in the vector, and of a row's from its start.
PlayerEntry = _offsets("PlayerEntry", PLAYER_ENTRIES)
RowEntry = _offsets("RowEntry", ROW_ENTRIES)


def _matching(*patterns: str, without: str = "$^") -> tuple[str, ...]:
    names = (name for name in FEATURES if any(fnmatchcase(name, pattern) for pattern in patterns))
    return tuple(name for name in names if not re.search(without, name))


_RESTATED = "(_safe|[0-9e]_ttc|_free|_light|_ringing)$"  # the cells' slack and opening times imply these
_TIMED = "survives|_safe|_ttc|_slack|_opens|edge_"
_FAR_CELLS = ("here_*2_slack", "ahead1_*2_slack", "ahead3_centre_slack")
_FEW = (
    *("survives_*", "blocked_*", "last_*", "idle", "x", "standing_ttc", "edge_*", "way_opens"),
    *("here_centre_safe", "here_left1_ttc", "here_right1_ttc", "here_logs", "here_flow", "here_traffic"),
    *("ahead1_centre_ttc", "ahead1_left1_safe", "ahead1_right1_safe", "ahead1_gap_*", "ahead1_wall_*"),
    *("ahead1_logs", "ahead1_flow", "ahead1_traffic", "ahead2_centre_safe", "ahead2_gap_*"),
)

GROUPS: dict[str, tuple[str, ...]] = {
    "all": FEATURES,
    "wide": _matching("*", without=_RESTATED),
    "near": _matching(*PLAYER_ENTRIES, "behind_*", "here_*", "ahead[12]_*", without=f"{_RESTATED}|t[23]_")
    + _matching(*_FAR_CELLS),
    "few": _matching(*_FEW),
    "present": _matching("*", without=_TIMED),
}


def swap_sides(name: str) -> str:
    return re.sub("left|right", lambda side: "right" if side[0] == "left" else "left", name)


def mirror_image(name: str) -> tuple[str, int]:
    """The entry that takes this one's place when left and right are swapped, and its sign."""
    return swap_sides(name), -1 if name in ("x", "x_offset") or name.endswith(("_traffic", "_flow")) else 1
