"""A sheet of pictures of the task itself, each with a caption."""

import textwrap
from dataclasses import dataclass

from matplotlib.figure import Figure

from ai.views.report.pictures import Picture, Table, canvas, figure_of
from ai.views.stage import Still

_ACROSS, _WIDTH, _GAP, _CAPTION = 3, 2.5, 0.1, 0.55  # a count, and inches


@dataclass(frozen=True)
class Sheet(Picture):
    stills: list[Still]

    def table(self) -> Table:
        return ("picture", "caption"), [(number, one.caption) for number, one in enumerate(self.stills, 1)]

    def draw(self) -> Figure:
        rows, columns, _ = self.stills[0].image.shape
        height, down = _WIDTH * rows / columns, -(-len(self.stills) // _ACROSS)
        axes = canvas(_ACROSS * (_WIDTH + _GAP), down * (height + _CAPTION))
        for index, still in enumerate(self.stills):
            left, top = index % _ACROSS * (_WIDTH + _GAP) + _GAP, index // _ACROSS * (height + _CAPTION)
            axes.imshow(still.image, extent=(left, left + _WIDTH, top + height, top))
            axes.text(left, top + height + 0.05, textwrap.fill(still.caption, 45), size=7.5, va="top")
        return figure_of(axes)
