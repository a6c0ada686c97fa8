"""A plot as data. The page, the picture files and the CSV are all made from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, Literal, NamedTuple

import numpy as np

CSV_HEADER = ("series", "x", "y", "low", "high")


class Series(NamedTuple):
    label: str
    number: int  # decides its colour
    x: np.ndarray  # numbers, or for bars, names
    y: np.ndarray
    low: np.ndarray | None = None  # the edges of its band
    high: np.ndarray | None = None


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    note: str
    x_label: str
    y_label: str
    series: list[Series]
    kind: Literal["lines", "histogram", "bars", "stack"] = "lines"
    log_x: bool = False

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for one in self.series:
            edges = ([None] * len(one.x) if edge is None else edge.tolist() for edge in (one.low, one.high))
            for point in zip(one.x.tolist(), one.y.tolist(), *edges, strict=True):
                yield (one.label, *point)


class Section(NamedTuple):
    title: str
    plots: list[Plot]


def printable(text: object) -> str:
    """Control characters are shown, since no page or picture can hold them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def file_stem(name: str, taken: set[str]) -> str:
    """A name that is safe on every system and not yet in `taken`, to which it is added."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    stem = next(one for one in chain([plain], (f"{plain}-{n}" for n in count(2))) if one not in taken)
    taken.add(stem)
    return stem
