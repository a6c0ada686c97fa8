"""A map of a layer's weights. Inputs that look at a cell lie where that cell is; the others lie in a row."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ai.policies.network import Network
from ai.views.report.pictures import FAINT, INK, SOFT, Picture, Table, canvas, figure_of, shortened
from ai.views.stage import Spot

# Lengths are in cells.
_INCHES_A_CELL, _LETTER = 0.15, 0.4
_LEFT, _ROOM = 4.5, 36  # for the labels of rows, and for the boards beside them
_MOST_OTHERS, _MOST_OUTPUTS = 2 * _ROOM, 24
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Board(NamedTuple):
    """Some inputs as a table of cells. It is drawn once for each output."""

    title: str
    inputs: np.ndarray  # (rows, columns): an input's number, or -1 for a cell that is not read
    rows: list[int]  # counted from the player; empty if they mean no place
    columns: list[int | str]

    @property
    def names(self) -> list[str]:
        return [column for column in self.columns if isinstance(column, str)]

    @property
    def width(self) -> float:
        return max(len(self.columns), 1.15 * _LETTER * len(self.title))


@dataclass(frozen=True)
class WeightMap(Picture):
    weights: np.ndarray  # (inputs, outputs)
    deviations: np.ndarray  # of each input, in play
    inputs: Sequence[str]
    outputs: Sequence[str]
    boards: list[Board]
    is_signed: bool
    is_intricate = True

    @classmethod
    def of(
        cls,
        label: str,
        network: Network,
        seen: np.ndarray,
        inputs: Sequence[str],
        actions: Sequence[str],
        spot: Callable[[str], Spot | None],
        more: str = "",
    ) -> "WeightMap":
        """`seen` is a sample of its inputs in play."""
        weights, deviations, outputs = network.layers()[0][:-1], seen.std(axis=0, dtype=float), list(actions)
        if network.hidden:
            weights, outputs = np.sqrt((weights**2).mean(axis=1, keepdims=True)), [""]
            note = (
                f"How strongly each input drives the {network.hidden[0]} units of the first layer: the root "
                "mean square of its weights, times its standard deviation in play. Darker is stronger."
            )
        else:
            note = (
                "Each input's weight for each action, times its standard deviation in play. "
                "Blue raises the action's value, and red lowers it."
            )
        boards = _boards(inputs, spot, abs(weights).max(axis=1) * deviations)
        if any(board.rows for board in boards):
            note += " A board is the cells around the player, who stands on the dot. Grey cells are not read."
        if unshown := len(inputs) - sum(np.count_nonzero(board.inputs >= 0) for board in boards):
            note += f" The {unshown:,} weakest inputs are left out."
        if len(outputs) > _MOST_OUTPUTS:
            note += f" Only the first {_MOST_OUTPUTS} actions are shown."
        title = f"The weights: {label}"
        return cls(
            f"weights {label}",
            title,
            note + more,
            weights,
            deviations,
            inputs,
            outputs,
            boards,
            not network.hidden,
        )

    def table(self) -> Table:
        header = ["input", "deviation", *(self.outputs if self.is_signed else ["root_mean_square"])]
        rows = zip(self.inputs, self.deviations, self.weights, strict=True)
        return header, [(name, deviation, *weights) for name, deviation, weights in rows]

    def draw(self) -> Figure:
        influences = self.weights * self.deviations[:, None]
        placed, bottom = self._lay_out()
        width = max(max(left + board.width for board, left, _ in placed) + 0.6, _LEFT + 14)
        axes = canvas(width, bottom + 2.2, _INCHES_A_CELL)
        high = float(abs(influences).max()) or 1
        low = -high if self.is_signed else float(influences.min())
        corners, values = [], []
        for board, left, top in placed:
            self._label(axes, board, left, top)
            rows, columns = np.nonzero(board.inputs >= 0)
            for output, y in enumerate(self._tops(board, top)):
                if board.rows:
                    outline = (left, y) + _SQUARE * board.inputs.shape[::-1]
                    axes.add_collection(PolyCollection([outline], facecolors=FAINT, zorder=0), autolim=False)
                corners += list(zip(left + columns, y + rows, strict=True))
                values += list(influences[board.inputs[rows, columns], output])
        scale = np.linspace(low, high, 9)  # the key to the colours
        corners += [(_LEFT + index, bottom + 0.8) for index in range(len(scale))]
        for x, end, side in ((_LEFT - 0.3, low, "right"), (_LEFT + len(scale) + 0.3, high, "left")):
            axes.text(x, bottom + 1.3, f"{end:.3g}", size=7.5, color=SOFT, ha=side, va="center")
        shades = colormaps["RdBu" if self.is_signed else "YlOrBr"](
            (np.r_[values, scale] - low) / (high - low or 1)
        )
        cells = list(np.array(corners)[:, None] + _SQUARE)
        axes.add_collection(PolyCollection(cells, facecolors=shades, edgecolors=FAINT, linewidths=0.3))
        return figure_of(axes)

    def _lay_out(self) -> tuple[list[tuple[Board, float, float]], float]:
        """Each board with its left and top, set like words in lines, and the bottom of the last line."""
        placed, left, top, bottom = [], _LEFT, 1.5, 0.0
        for board in self.boards:
            if left > _LEFT and (left + board.width > _LEFT + _ROOM or not board.rows):
                left, top = _LEFT, bottom + 1.8
            placed.append((board, left, top))
            below = 0.5 + _LETTER * max(map(len, board.names), default=0)
            bottom = max(bottom, max(self._tops(board, top)) + len(board.inputs) + below)
            left += board.width + 1
        return placed, bottom

    def _tops(self, board: Board, top: float) -> Iterator[float]:
        for output in range(min(len(self.outputs), _MOST_OUTPUTS)):
            yield top + output * (len(board.inputs) + 0.6 * bool(board.rows))

    def _label(self, axes: Axes, board: Board, left: float, top: float) -> None:
        tops, height = list(self._tops(board, top)), len(board.inputs)
        axes.text(left, top - 0.35, board.title, size=8, weight="bold")
        if left == _LEFT:
            for name, y in zip(self.outputs, tops, strict=False):
                axes.text(left - 0.4, y + height / 2, name, size=8.5, ha="right", va="center")
        for index, name in enumerate(board.names):
            place = left + index + 0.5, tops[-1] + height + 0.25
            axes.text(*place, name, size=7, rotation=90, rotation_mode="anchor", ha="right", va="center")
        if 0 in board.rows and 0 in board.columns:
            x, y = left + board.columns.index(0) + 0.5, np.array(tops) + board.rows.index(0) + 0.5
            axes.plot([x] * len(tops), y, "o", markersize=3.5, color=INK, markeredgecolor="white", mew=0.5)


def _boards(inputs: Sequence[str], spot: Callable[[str], Spot | None], strengths: np.ndarray) -> list[Board]:
    found: defaultdict[str, dict[tuple[int, int | str], int]] = defaultdict(dict)
    others = []
    for number, name in enumerate(inputs):
        if place := spot(name):
            found[place.board][place.row, place.column] = number
        else:
            others.append(number)
    heights = [0, *(row for cells in found.values() for row, _ in cells)]
    rows, boards = list(range(max(heights), min(heights) - 1, -1)), []
    for title, cells in found.items():
        columns = list(dict.fromkeys(column for _, column in cells))
        if aside := [abs(column) for column in columns if isinstance(column, int)]:
            columns = list(range(-max(aside), max(aside) + 1))
        table = np.array([[cells.get((row, column), -1) for column in columns] for row in rows])
        boards.append(Board(title, table, rows, columns))
    others = sorted(sorted(others, key=lambda number: -strengths[number])[:_MOST_OTHERS])
    for start in range(0, len(others), _ROOM):
        part = others[start : start + _ROOM]
        names: list[int | str] = [shortened(inputs[number], 24) for number in part]
        boards.append(Board("other inputs" if found else "inputs", np.array([part]), [], names))
    return sorted(boards, key=lambda board: (not board.rows, bool(board.names)))
