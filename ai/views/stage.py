"""A stage: how one kind of task is shown. The general views ask it, and never look at the task's kind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ai.analysis.evaluation import AnalysedEvaluation
from ai.views.rendered import RenderedViewer
from ai.views.viewer import Entrant, Size, Viewer, Viewing


class Tally(NamedTuple):
    """Counts for a bar chart."""

    name: str  # of its files
    title: str
    of: str  # what is counted
    labels: Sequence[str]
    counts: np.ndarray


class Spot(NamedTuple):
    """Where an input belongs on a map of the weights: a cell of one of several small boards."""

    board: str
    row: int  # upward from the player
    column: int | str  # rightward from the player, or a name


class Still(NamedTuple):
    image: np.ndarray  # (height, width, 3) bytes
    caption: str


class Stage:
    """This plain kind shows the pictures that an environment renders itself."""

    score_name = "score"
    shows_training = False  # whether `train --watch` has the players beside the curves

    def viewer(self, entrants: Sequence[Entrant], seed: int, viewing: Viewing, size: Size) -> Viewer:
        viewing.refuse_insides(f"{entrants[0].task.interface.env} draws its own pictures")
        return RenderedViewer(entrants, seed, viewing, size)

    def tallies(self, episodes: np.ndarray) -> list[Tally]:
        """What there is to count in some episodes, beyond their actions and endings."""
        return []

    def spot(self, input_name: str) -> Spot | None:
        return None

    def last_chances(self, evaluation: AnalysedEvaluation, most: int) -> tuple[str, list[Still]]:
        """A sentence on why lives were lost, and pictures of the last moments that could have saved them."""
        return "", []
