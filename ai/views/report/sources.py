"""What a report is made from: the runs' logs and settings, and their best models' games on `dev` maps."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count

from ai.experiments.benchmark.folder import BenchFolder
from ai.experiments.benchmark.standings import Standings
from ai.storage import registry
from ai.storage.folder import RunFolder
from ai.storage.metrics import read_metrics
from ai.tasks.loading import FIXED_PLAYERS, load
from ai.tasks.model import Model
from ai.training.evaluation import Evaluation, evaluate
from ai.training.layers import Flat, flatten
from crossy import ENV_ID, InputError

MAX_GROUPS = 200
_GAME_MAPS, _GYM_MAPS = 100, 20  # for each run; other environments are far slower than the game
_NEEDED_COLUMNS = {"iteration", "steps", "episodes", "seconds", "validation", "score_mean"}


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    settings: Flat
    facts: dict[str, Any]  # its line in `crossy runs`
    metrics: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: RunFolder) -> "Run":
        metrics = read_metrics(folder.path)
        if metrics and (missing := _NEEDED_COLUMNS - metrics.keys()):
            raise InputError(f"the log of {folder.path} has no column {min(missing)}; restore it from a copy")
        return cls(folder, flatten(folder.config()), registry.describe(folder), metrics)

    @property
    def title(self) -> str:
        return str(self.facts["name"] or f"{self.facts['algo']}, seed {self.facts['seed']}")


@dataclass(frozen=True)
class Group:
    """The runs that share a line in a plot: one run, or the seeds of a benchmark's row; or else a model."""

    label: str
    number: int  # decides its colour
    runs: list[Run]
    games: list[Evaluation] = field(default_factory=list)  # one for each run whose model could be played
    model: Model | None = None  # named on its own, so with no log and no settings

    @property
    def env(self) -> str:
        return self.model.interface.env if self.model else str(self.runs[0].settings.get("env", ENV_ID))

    @property
    def players(self) -> Sequence[Model | Run]:
        return [self.model] if self.model else self.shown

    @property
    def shown(self) -> list[Run]:
        """The finished runs, as a mean over unequal budgets misleads; if none, those that have begun."""
        begun = [run for run in self.runs if run.metrics]
        return [run for run in begun if run.facts["state"] == "finished"] or begun


@dataclass(frozen=True)
class Sources:
    paths: list[Path] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    benchmarks: list[Standings] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is left out, and why

    @classmethod
    def read(cls, names: Sequence[str | Path], logdir: str | Path) -> "Sources":
        sources, seen = cls(), set()
        for name in names:
            found = _find(name, logdir)
            path = found if isinstance(found, Path) else found.path
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            if isinstance(found, Path):
                sources.paths.append(Path())  # a model has no folder of its own to hold the report
                sources._add_group(str(name), [], path, load(name, logdir))
            else:
                sources._add(found)
        return sources

    def play(self, maps: int | None, env: str | None) -> None:
        """Play each run's best model. An environment that names code is played only if it is `env`."""

        def played(group: Group, player: Model | Run) -> Evaluation | InputError:
            try:
                model = Model.read(player.folder.best_file) if isinstance(player, Run) else player
                count = maps or (_GAME_MAPS if model.interface.family == ENV_ID else _GYM_MAPS)
                return evaluate(model, count, env=env if env == model.interface.env else None, workers=1)
            except InputError as error:
                return error

        owners = [group for group in self.groups for _ in group.players]
        players = [player for group in self.groups for player in group.players]
        # The compiled game runs on threads side by side; other environments may need the main one.
        with ThreadPoolExecutor(cpu_count()) as threads:
            each: Any = threads.map if all(group.env == ENV_ID for group in self.groups) else map
            for group, outcome in zip(owners, each(played, owners, players), strict=True):
                if isinstance(outcome, InputError):
                    self._note(f"{group.label} is left out of the histograms: {outcome}")
                else:
                    group.games.append(outcome)
        for group in self.groups:
            if group.runs and not group.shown:
                self._note(f"{group.label} has logged nothing yet.")
            elif len(group.shown) < len(group.runs):
                self._note(
                    f"The plots of {group.label} show {len(group.shown)} of its {len(group.runs)} runs."
                )

    def _add(self, found: BenchFolder | RunFolder) -> None:
        self.paths.append(found.path)
        if isinstance(found, RunFolder):
            run = Run.read(found)
            self._add_group(run.title, [run], found.path)
            return
        self.benchmarks.append(Standings.read(found))
        slots = found.slots
        for row in found.terms.rows:
            self._add_group(row.label, [Run.read(slot.run) for slot in slots if slot.row == row], found.path)

    def _add_group(self, label: str, runs: list[Run], home: Path, model: Model | None = None) -> None:
        if len(self.groups) == MAX_GROUPS:
            raise InputError(f"a report holds at most {MAX_GROUPS} runs or benchmark rows; name fewer")
        taken = {group.label for group in self.groups}
        options = (label, f"{label} ({home.name})", f"{label} ({home})")
        label = next((one for one in options if one not in taken), options[-1])
        self.groups.append(Group(label, len(self.groups), runs, model=model))

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _find(name: str | Path, logdir: str | Path) -> BenchFolder | RunFolder | Path:
    """A benchmark, a run, or the file or name of a model."""
    if name in (*FIXED_PLAYERS, "champion"):
        return Path(name)
    if (path := registry.find(name, logdir)) and path.is_file():
        return path
    return BenchFolder.find(name, logdir) or registry.find_run(name, logdir)
