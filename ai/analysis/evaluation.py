"""The public `evaluate`: a model's scores on held-out maps and, on the game, why it dies."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ai.analysis.deaths import DEATH_COLUMNS, Deaths
from ai.storage.files import write_csv
from ai.storage.registry import LOGDIR
from ai.training import evaluation
from ai.training.evaluation import Evaluation


class AnalysedEvaluation(Evaluation):
    """An evaluation that can tell blunders from traps. The search runs when `deaths` is first read."""

    @cached_property
    def deaths(self) -> Deaths | None:
        """None if the task does not record how its episodes end."""
        return Deaths(self) if "last_moment" in (self.episodes.dtype.names or ()) else None

    def to_json(self) -> dict[str, Any]:
        if self.deaths is None:
            return super().to_json()
        return super().to_json() | {"deaths": {"blunder": self.deaths.blunders, "trap": self.deaths.traps}}

    def write_csv(self, path: Path) -> None:
        """A row for each map."""
        if self.deaths is None:
            return super().write_csv(path)
        deaths = dict(zip(self.deaths.places.tolist(), self.deaths, strict=True))
        no_death = (None,) * len(DEATH_COLUMNS)
        rows = (
            (*self._row(episode).values(), *(deaths[place].columns() if place in deaths else no_death))
            for place, episode in enumerate(self.episodes)
        )
        return write_csv(path, [*self._row(self.episodes[0]), *DEATH_COLUMNS], rows)


def evaluate(
    model: Any,
    maps: int | Sequence[int] = 200,
    *,
    bank: str = "dev",
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    scene: Any = None,
    workers: int | None = None,
    logdir: str | Path = LOGDIR,
) -> AnalysedEvaluation:
    """Play a model once on each of the first `maps` maps of a bank, or on each map of a list.

    With `scene`, a file or its data, each episode starts from that scene, and its map fills in the rest.
    """
    how: dict[str, Any] = {"env": env, "settings": settings, "scene": scene, "logdir": logdir}
    played = evaluation.evaluate(model, maps, bank=bank, endings=True, workers=workers, **how)
    return AnalysedEvaluation(played.episodes, played.task, played.bank, played.by_rules)
