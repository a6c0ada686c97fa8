"""A tuning study's plan and what it has found, in memory and in its folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ai.experiments.tuning.spaces import Space, read_space, space_to_json, varied
from ai.experiments.tuning.trials import STAGES, Trial
from ai.storage import registry
from ai.storage.files import write_csv, write_json
from ai.storage.folder import new_folder
from ai.storage.migrations import FORMAT, check_format
from ai.tasks.model import Model
from ai.training.banks import BANK_SIZE
from ai.training.config import Config
from crossy.errors import InputError
from crossy.schema import Schema, read_json

MAX_TRIALS = 2000
HOME = "tune"  # under the logdir
BASE, SPACE, STATE, INIT = "base.json", "space.json", "study.json", "init.npz"
TRIALS, BEST, SUMMARY = "trials.csv", "best.json", "summary.json"


class Plan(Schema):
    trials: int = Field(24, ge=1, le=MAX_TRIALS)
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    parallel: int = Field(4, ge=1, le=MAX_TRIALS)
    """Trials in a round. They run side by side, and know of earlier rounds alone."""
    maps: int = Field(200, ge=2, le=BANK_SIZE)
    """Dev maps that score a trial."""
    prune: bool = True
    final_seeds: int = Field(3, ge=0, le=100)
    """New seeds for the closing comparison on the test maps; 0 skips it."""


class Final(Schema):
    """A run of the closing comparison."""

    trial: int | None  # whose settings it had; None for the defaults
    seed: int
    test_score: float


class _State(Schema):
    plan: Plan
    trials: tuple[Trial, ...]
    finals: tuple[Final, ...]


@dataclass
class Study:
    path: Path
    base: Config  # every setting that the space does not vary
    init: Model | None
    space: Space
    plan: Plan
    trials: list[Trial] = field(default_factory=list)
    finals: list[Final] = field(default_factory=list)

    @classmethod
    def create(cls, home: Path, base: Config, init: Model | None, space: Space, plan: Plan) -> "Study":
        study = cls(new_folder(home, base.run.name), base, init, space, plan)
        write_json(study.path / BASE, base.to_json())
        write_json(study.path / SPACE, space_to_json(space))
        if init is not None:
            init.save(study.path / INIT)
        study.save()
        registry.mark_latest(study.path)
        return study

    @classmethod
    def read(cls, path: Path, base: Config) -> "Study":
        data = read_json(path / STATE, "the study")
        space = read_space(path / SPACE, base, {})
        check_format(data.pop("format", None) if isinstance(data, dict) else None, path / STATE)
        try:
            state = _State.parse(data, "field")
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
        state = _State(plan=self.plan, trials=tuple(self.trials), finals=tuple(self.finals))
        write_json(self.path / STATE, {"format": FORMAT} | state.model_dump(mode="json"))
        stages = [f"score_at_{share:.0%}" for share in STAGES]
        header = ["trial", "state", "score", *self.space, *stages, "steps", "seconds", "error"]
        is_newest = registry.find(self.path.absolute().parent) == self.path.absolute()
        for folder in (self.path, self.path.parent) if is_newest else (self.path,):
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
    for parent in (Path(logdir) / HOME, logdir):
        path = registry.find(name, parent)
        if path is not None and (path / STATE).is_file() and (path / BASE).is_file():
            return path.resolve() if path.name in ("", "..") else path
    raise InputError(f"there is no tuning study at {name}; give a study's folder or ALGO/latest")


def newest_study(logdir: str | Path) -> Path:
    """Of any learner."""
    found = [state.parent for state in (Path(logdir) / HOME).glob(f"*/*/{STATE}")]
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
