"""Where on the board each of the game's inputs looks."""

from ai.views.stage import Spot
from crossy import grid
from crossy.features import CELL_ENTRIES, COLUMN_NAMES, LANE_ENTRIES, ROW_NAMES
from crossy.rules import KIND_NAMES

_OF_A_WHOLE_ROW = (*KIND_NAMES, "traffic_speed", "log_speed", "light")  # channels of the grid

CELL_SPOTS = {
    f"{row_name}_{column_name}_{entry}": Spot(entry, row, column)
    for entry in CELL_ENTRIES
    for row, row_name in ROW_NAMES.items()
    for column, column_name in COLUMN_NAMES.items()
}
LANE_SPOTS = {
    f"{row_name}_{entry}": Spot("lanes", row, entry)
    for entry in LANE_ENTRIES
    for row, row_name in ROW_NAMES.items()
}
GRID_SPOTS = {
    grid.entry_name(channel, row, column): (
        Spot("lanes", row, channel)
        if channel in _OF_A_WHOLE_ROW and not column
        else Spot(channel, row, column)
    )
    for channel in grid.CHANNELS
    for row in grid.ROWS
    for column in grid.COLUMNS
}
SPOTS = CELL_SPOTS | LANE_SPOTS | GRID_SPOTS
