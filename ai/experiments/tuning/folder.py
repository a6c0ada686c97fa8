"""A tuning study's plan and what it has found, in memory and in its folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from ai.experiments.tuning.spaces import Space, read_space, space_to_json, varied
from ai.experiments.tuning.trials import STAGES, Trial
from ai.storage import registry
from ai.storage.files import user_path, write_csv, write_json
from ai.storage.migrations import FORMAT, check_format, v1_experiments
from ai.tasks.model import Model
from ai.training.banks import BANK_SIZE
from ai.training.config import Config
from crossy.errors import InputError
from crossy.schema import Schema, read_json

MAX_TRIALS = 2000
HOME = "tune"  # under the logdir
BASE, SPACE, STATE, INIT = "base.json", "space.json", "study.json", "init.npz"
TRIALS, BEST, SUMMARY = "trials.csv", "best.json", "summary.json"


class SearchPlan(Schema):
    trials: int = Field(24, ge=1, le=MAX_TRIALS)
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    parallel: int = Field(4, ge=1, le=MAX_TRIALS)
    """Trials in a round. They run side by side, and know of earlier rounds alone."""
    maps: int = Field(200, ge=2, le=BANK_SIZE)
    """Dev maps that score a trial."""
    prune: bool = True
    final_seeds: int = Field(3, ge=0, le=100)
    """New seeds for the closing comparison on the test maps; 0 skips it."""


class FinalRun(Schema):
    """A run of the closing comparison."""

    winner: int  # the trial that the comparison is of
    trial: int | None  # whose settings it had; None for the defaults
    seed: int
    test_score: float


class _StoredStudy(Schema):
    plan: SearchPlan
    trials: tuple[Trial, ...]
    finals: tuple[FinalRun, ...]


@dataclass
class TuningStudy:
    path: Path
    base: Config  # every setting that the space does not vary
    init: Model | None
    space: Space
    plan: SearchPlan
    trials: list[Trial] = field(default_factory=list)
    finals: list[FinalRun] = field(default_factory=list)

    def create(self) -> None:
        write_json(self.path / BASE, self.base.to_json())
        write_json(self.path / SPACE, space_to_json(self.space))
        if self.init is not None:
            self.init.save(self.path / INIT)
        self.save()

    @classmethod
    def read(cls, path: Path, base: Config) -> Self:
        data = read_json(path / STATE, "the study")
        space = read_space(path / SPACE, base, {})
        if check_format(data.pop("format", None) if isinstance(data, dict) else None, path / STATE) == 1:
            v1_experiments.upgrade_tuning(data)
        try:
            state = _StoredStudy.parse(data, "field")
            for number, trial in enumerate(state.trials):
                if trial.number != number or not _is_from(trial, space):
                    raise InputError(f"trial {number} does not fit {SPACE}")
        except InputError as error:
            raise InputError(f"{path / STATE} is damaged ({error}); start a new study") from None
        init = Model.read(path / INIT) if base.run.init else None
        return cls(path, base, init, space, state.plan, list(state.trials), list(state.finals))

    @property
    def winner(self) -> Trial | None:
        """The complete trial with the highest score; the earliest of them on a tie."""
        complete = [trial for trial in self.trials if trial.score is not None]
        return max(complete, key=lambda trial: trial.score or 0.0, default=None)

    def save(self) -> None:
        """Store the state, and the files made from it. The newest study's are also a folder up."""
        state = _StoredStudy(plan=self.plan, trials=tuple(self.trials), finals=tuple(self.finals))
        write_json(self.path / STATE, {"format": FORMAT} | state.model_dump(mode="json"))
        stages = [f"score_at_{share:.0%}" for share in STAGES]
        header = ["trial", "state", "score", *self.space, *stages, "steps", "seconds", "error"]
        for folder in (self.path, self.path.parent) if registry.is_latest(self.path) else (self.path,):
            write_csv(folder / TRIALS, header, map(self._row, self.trials))
            if winner := self.winner:
                write_json(folder / BEST, varied(self.base, winner.settings).to_json())
            else:
                (folder / BEST).unlink(missing_ok=True)  # an earlier study keeps its own

    def _row(self, trial: Trial) -> list[Any]:
        values = (trial.settings[name] for name in self.space)
        settings = [json.dumps(value) if isinstance(value, list | bool | None) else value for value in values]
        stages = [*trial.stages, *[None] * (len(STAGES) - len(trial.stages))]
        return [
            trial.number,
            trial.state,
            trial.score,
            *settings,
            *stages,
            trial.steps,
            trial.seconds,
            trial.error,
        ]


def find_study(name: str | Path, logdir: str | Path) -> Path:
    """A study's folder, from its path, `ALGO/latest` or `tune/ALGO/latest`."""
    path = registry.find_marked(name, logdir, HOME, STATE)
    if path is None:
        raise InputError(f"there is no tuning study at {name}; give a study's folder or ALGO/latest")
    return path.resolve() if path.name in ("", "..") else path


def newest_study(logdir: str | Path) -> Path:
    """Of any learner."""
    found = [state.parent for state in (user_path(logdir) / HOME).glob(f"*/*/{STATE}")]
    if not found:
        raise InputError(f"{logdir} holds no tuning study; leave out --resume to start one")
    return max(found, key=lambda path: path.name)


def _is_from(trial: Trial, space: Space) -> bool:
    def holds(dimension: Any, value: Any) -> bool:
        if isinstance(dimension, list):
            return value in dimension
        return isinstance(value, int | float) and dimension.low <= value <= dimension.high

    whole = trial.settings.keys() == space.keys() and (trial.score is not None) == (trial.state == "complete")
    return whole and all(holds(space[name], value) for name, value in trial.settings.items())
