"""What a report is made from: the runs' logs and settings, and their best models' play on `dev` maps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count

from ai.analysis.evaluation import AnalysedEvaluation
from ai.errors import RunError
from ai.experiments.benchmark.folder import BenchFolder
from ai.experiments.benchmark.standings import Standings
from ai.plugins import Plugin, names_code
from ai.policies.agent import Agent
from ai.storage import registry
from ai.storage.folder import RunFolder
from ai.storage.metrics import read_metrics
from ai.tasks.kinds import DEFAULT_ENV
from ai.tasks.loading import FIXED_PLAYERS, find_player, load
from ai.tasks.model import Model
from ai.training.banks import bank
from ai.training.evaluation import play_once, prepare, prepare_alike
from ai.training.layers import Flat, flatten, named_code, refuse_named_code
from ai.views.viewer import Entrant
from ai.wording import command_text
from crossy import InputError

MAX_GROUPS = 200
_MAPS, _FEWER_MAPS, _SLOW_MAPS = (
    100,
    50,
    20,
)  # for each model: of a few, of many, on a task that is not compiled
_FEW_MODELS = 8
_NEEDED_COLUMNS = {"iteration", "steps", "episodes", "seconds", "validation", "score_mean"}


@dataclass(frozen=True)
class LoggedRun:
    folder: RunFolder
    settings: Flat
    facts: dict[str, Any]  # its line in `crossy runs`
    metrics: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: RunFolder) -> "LoggedRun":
        metrics = read_metrics(folder.path)
        if metrics and (missing := _NEEDED_COLUMNS - metrics.keys()):
            raise InputError(f"the log of {folder.path} has no column {min(missing)}; restore it from a copy")
        return cls(folder, flatten(folder.config()), registry.describe(folder), metrics)

    @property
    def title(self) -> str:
        return str(self.facts["name"] or f"{self.facts['algo']}, seed {self.facts['seed']}")


@dataclass(frozen=True)
class RunGroup:
    """The runs that share a line in a plot: one run, or the seeds of a benchmark's row; or else a model."""

    label: str
    number: int  # decides its colour
    runs: list[LoggedRun]
    model: Model | None = None  # named on its own, so with no log and no settings
    compared_in: BenchFolder | None = None  # then the model plays by that benchmark's rules, not its own
    entrants: list[Entrant] = field(default_factory=list)  # each model that can be played
    evaluations: dict[str, AnalysedEvaluation] = field(default_factory=dict)  # on dev maps, by their names

    @property
    def env(self) -> str:
        if self.compared_in:
            return self.compared_in.terms.env
        if self.model:
            return self.model.interface.env
        return str(self.runs[0].settings.get("env", DEFAULT_ENV))

    @property
    def learner(self) -> str:
        return str(self.runs[0].facts["algo"]) if self.runs else ""

    @property
    def shown(self) -> list[LoggedRun]:
        """The finished runs, as a mean over unequal budgets misleads; if none, those that have begun."""
        begun = [run for run in self.runs if run.metrics]
        return [run for run in begun if run.facts["state"] == "finished"] or begun

    @property
    def best(self) -> Entrant:
        """Of several seeds, the one with the highest validation mean."""
        return max(self.entrants, key=lambda entrant: _as_number(entrant.model.about.get("best_eval")))


@dataclass(frozen=True)
class Sources:
    paths: list[Path] = field(default_factory=list)
    groups: list[RunGroup] = field(default_factory=list)
    benchmarks: list[Standings] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is left out, and why

    @classmethod
    def read(
        cls, names: Sequence[Any], logdir: str | Path, agents: Mapping[str, Any] | None = None
    ) -> "Sources":
        """`agents` are the user's own among the models that a benchmark compares, by their labels there."""
        sources, seen = cls(), set()
        for name in names:
            found = _find(name, logdir)
            identity = name if isinstance(found, Model) else found.path.resolve()
            if (identity := identity if isinstance(identity, str | Path) else id(name)) in seen:
                continue
            seen.add(identity)
            sources.paths.append(Path() if isinstance(found, Model) else found.path)  # where its report goes
            if isinstance(found, Model):
                label = str(name if isinstance(name, str | Path) else found.about.get("algo", "model"))
                sources._add_group(label, Path(str(len(seen))), [], found)
            elif isinstance(found, RunFolder):
                run = LoggedRun.read(found)
                sources._add_group(run.title, found.path, [run])
            else:
                sources._add_benchmark(found, agents or {})
        return sources

    def enter(self, env: str | None, settings: Mapping[str, Any]) -> None:
        """Open each model. One that names code is left out, unless `env` or `settings` name it again."""
        for group in self.groups:
            for player in [group.model] if group.model else group.shown:
                try:
                    group.entrants.append(_enter(group, player, env, settings))
                except InputError as error:
                    self.note(f"{group.label} is not played: {error}")
            if group.runs and not group.shown:
                self.note(f"{group.label} has logged nothing yet.")
            elif len(group.shown) < len(group.runs):
                self.note(
                    f"The plots of {group.label} show {len(group.shown)} of its {len(group.runs)} runs."
                )

    @contextmanager
    def playing(self, maps: int | None) -> Iterator[None]:
        """Fill in the evaluations by the end of the block. Compiled play goes on beside it, on threads."""
        entered = [(group, entrant) for group in self.groups for entrant in group.entrants]
        usual = _MAPS if len(entered) <= _FEW_MODELS else _FEWER_MAPS
        threads = ThreadPoolExecutor(cpu_count())
        jobs: list[Callable[[], AnalysedEvaluation]] = []
        try:
            for _, entrant in entered:
                job = partial(_evaluate, entrant, maps or (usual if entrant.task.is_compiled else _SLOW_MAPS))
                jobs.append(threads.submit(job).result if _is_thread_safe(entrant) else job)
            yield
            for (group, entrant), result in zip(entered, jobs, strict=True):
                try:
                    group.evaluations[entrant.name] = result()
                except (InputError, RunError) as error:
                    self.note(f"{group.label} is not played: {error}")
        finally:
            threads.shutdown(cancel_futures=True)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _add_benchmark(self, bench: BenchFolder, agents: Mapping[str, Any]) -> None:
        standings = Standings.read(bench)
        self.benchmarks.append(standings)
        slots = [
            slot for slot, run in zip(bench.slots, standings.runs, strict=True) if run.state != "changed"
        ]
        for row in bench.terms.rows:
            if runs := [LoggedRun.read(slot.run) for slot in slots if slot.row == row]:
                self._add_group(row.label, bench.path, runs)
        for label in bench.models:
            try:
                self._add_group(label, bench.path, [], _compared(bench, label, agents), bench)
            except InputError as error:
                self.note(f"{label} is not played: {error}")

    def _add_group(
        self,
        label: str,
        home: Path,
        runs: list[LoggedRun],
        model: Model | None = None,
        bench: BenchFolder | None = None,
    ) -> None:
        if len(self.groups) == MAX_GROUPS:
            raise InputError(f"a report holds at most {MAX_GROUPS} runs or benchmark rows; name fewer")
        taken = {group.label for group in self.groups}
        options = (label, f"{label} ({home.name})", f"{label} ({home})")
        label = next((one for one in options if one not in taken), options[-1])
        self.groups.append(RunGroup(label, len(self.groups), runs, model, bench))


def _find(name: Any, logdir: str | Path) -> BenchFolder | RunFolder | Model:
    if isinstance(name, str | Path) and name not in (*FIXED_PLAYERS, "champion"):
        path = registry.find(name, logdir)
        if path is None and not names_code(name):
            raise InputError(f"there is no run or model at {name}; `crossy runs` lists the runs")
        if path and path.is_dir():
            return BenchFolder.find(name, logdir) or registry.find_run(name, logdir)
    return find_player(name, logdir)


def _compared(bench: BenchFolder, label: str, agents: Mapping[str, Any]) -> Model:
    stored = bench.models[label]
    if not (label in agents or isinstance(stored, Path) or stored in FIXED_PLAYERS):
        again = command_text(["crossy", "benchmark", "--resume", bench.path, "--compare", *bench.models])
        raise InputError(f"the benchmark keeps no copy of it; if you trust the names, run: {again}")
    return find_player(agents.get(label, stored))


def _enter(
    group: RunGroup, player: Model | LoggedRun, env: str | None, settings: Mapping[str, Any]
) -> Entrant:
    name, given = group.label, {"env": env if env == group.env else None, **settings}
    refuse_named_code({"env": group.env}, given, "it")
    if isinstance(player, LoggedRun):
        name += f", seed {player.facts['seed']}" * (len(group.runs) > 1)
        player = Model.read(player.folder.best_file)
    player = load(player, inputs=settings.get("inputs"))
    if bench := group.compared_in:
        stored = bench.terms.player_settings | bench.terms.rules
        refuse_named_code(stored, given, "its benchmark")
        own = stored | {key: given[key] for key in named_code(stored)}
        return Entrant(name, *prepare_alike([player], group.env, own)[0])
    is_shown_inputs = isinstance(player.policy, Agent) and not named_code(settings)  # as by inputs=grid
    return Entrant(name, *prepare(player, group.env, settings if is_shown_inputs else None))


def _is_thread_safe(entrant: Entrant) -> bool:
    """Compiled play is. An environment, or a user's own code, may not be."""
    inputs = entrant.model.interface.input_settings().get("inputs", ())
    is_compiled = entrant.task.is_compiled and entrant.model.policy.compiles
    return is_compiled and not any(isinstance(item, Plugin) for item in inputs)


def _evaluate(entrant: Entrant, maps: int) -> AnalysedEvaluation:
    with closing(entrant.task.recording_endings()) as task:
        return AnalysedEvaluation(
            **vars(play_once(task, entrant.model.policy, bank("dev", maps), None, "dev"))
        )


def _as_number(stored: Any) -> float:
    return stored if isinstance(stored, int | float) else -np.inf
