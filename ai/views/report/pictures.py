"""What all of a report's pictures share. They are drawn without pyplot, so no display is involved."""

import io
import re
import textwrap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ai.wording import printable

INK, SOFT, FAINT = "#1c242c", "#56606b", "#c9cfd6"
POSITIVE, NEGATIVE = "#2166ac", "#c7384f"
_COLOURS = (
    *("#2a6fbb", "#e8702a", "#23966b", "#c7384f", "#8458b3", "#8a5a3c", "#df6fb0", "#b5a300"),
    *("#18aec4", "#173a6b", "#f5b04d", "#83c95b", "#f29a94", "#b9a2e0", "#56606b", "#111111"),
)
_STYLE = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a $ in a run's name is a $
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "crossy",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "xtick.color": "#48515b",
    "ytick.color": "#48515b",
}
_LABEL_LETTERS = 32  # on a line
_LETTERS_AN_INCH = 15  # of a caption
Table = tuple[Sequence[str], Iterable[Iterable[Any]]]  # a header, and rows


@dataclass(frozen=True)
class Picture(ABC):
    """The page, the files for a paper and the CSV are all made from one of these."""

    name: str  # of its files
    title: str
    note: str  # how to read it
    is_intricate: ClassVar[bool] = False  # if so, a narrow page scrolls it and does not shrink it

    @abstractmethod
    def draw(self) -> Figure:
        """Without the title, the note and the legend."""

    @abstractmethod
    def table(self) -> Table:
        """The data that it shows."""

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Labels, each with its colour."""
        return []

    def svg(self) -> tuple[bytes, float]:
        """For the page, which adds the words as text. Its width in inches comes with it. It is drawn once."""
        return self._svg

    def files(self) -> dict[str, bytes]:
        """For a paper: PNG and PDF that can be understood without the page."""
        with _styled():
            figure = self.draw()
            width, height = figure.get_size_inches()
            figure.text(
                0.01, 1 + 0.06 / height, shortened(self.title, 70), size=11, weight="bold", va="bottom"
            )
            note = textwrap.fill(printable(self.note), round(_LETTERS_AN_INCH * max(width, 5)))
            figure.text(0.01, -0.06 / height, note, size=8.5, color=SOFT, va="top")
            if self.legend:
                keys = [Line2D([], [], color=shade, linewidth=3) for _, shade in self.legend]
                labels = [wrapped(label) for label, _ in self.legend]
                figure.legend(
                    keys, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5
                )
            return {
                "png": _saved(figure, "png", dpi=200, bbox_inches="tight"),
                "pdf": _saved(figure, "pdf", bbox_inches="tight", metadata={"CreationDate": None}),
            }

    @cached_property
    def _svg(self) -> tuple[bytes, float]:
        with _styled():
            figure = self.draw()
            return _saved(figure, "svg", metadata={"Date": None}), float(figure.get_figwidth())


def canvas(width: float, height: float, inches_a_unit: float = 1.0) -> Axes:
    """Bare axes that fill a figure, for a diagram. The origin is at the top left."""
    axes = Figure((width * inches_a_unit, height * inches_a_unit)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(0, width), ylim=(height, 0))
    return axes


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def colour(number: int) -> str:
    """A negative number is for what stays in the background."""
    return FAINT if number < 0 else _COLOURS[number % len(_COLOURS)]


def wrapped(label: str) -> str:
    """A long label, on a few lines that break at spaces and commas."""
    lines = [""]
    for piece in re.split(r"(?<=[ ,])", shortened(label, 90)):
        if lines[-1] and len(lines[-1] + piece) > _LABEL_LETTERS:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def shortened(text: str, limit: int) -> str:
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"


@contextmanager
def _styled() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds such letters in other fonts
        yield


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, **options)
    return file.getvalue()
