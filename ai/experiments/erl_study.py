"""ERL beside its four controls: many short runs on one step budget, compared by their ranks."""

import csv
import logging
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ai.errors import Interrupted, RunError
from ai.experiments.benchmark.request import parse_seeds
from ai.learners.erl.learner import CONDITIONS
from ai.parallel.pool import Pool, open_pool
from ai.stats import holm
from ai.storage import registry
from ai.storage.files import output_folder, write_csv, write_json
from ai.storage.folder import exclusive, new_folder
from ai.training.banks import bank
from ai.training.config import Config, resolve
from ai.training.layers import Flat, flatten, option_for, read_config
from ai.training.loop import Training
from crossy import InputError
from crossy.schema import read_json

log = logging.getLogger("crossy")
Progress = Callable[[int, int], None]  # is told how many runs have ended, and of how many

HOME = "study"  # within the logdir
SETTINGS, SEEDS, RESULTS, SUMMARY = "settings.json", "seeds.json", "results.csv", "summary.json"
DEFAULT_SEEDS = "0..99"
DEFAULTS = {"algo": "erl", "steps": 1_500_000, "pop": 64}  # a small population, to get enough generations
_NOT_SETTABLE = ("algo", "condition", "seed", "env", "init", "name", "seconds", "episodes", "target")


class Row(NamedTuple):
    """One run, as `results.csv` holds it."""

    condition: str
    seed: int
    test_score: float
    birth_score: float  # this and the next are of the last generation
    life_score: float
    steps: int
    generations: int
    seconds: float


@dataclass(frozen=True)
class Study:
    folder: Path
    config: Config
    rows: list[Row]

    @property
    def results(self) -> Path:
        return self.folder / RESULTS

    def column(self, condition: str, name: str = "test_score") -> list[float]:
        return [getattr(row, name) for row in self.rows if row.condition == condition]

    @property
    def conditions(self) -> dict[str, dict[str, Any]]:
        """For each, the median and quartiles of the test scores, and the medians of two other columns."""
        return {
            condition: {
                "runs": len(self.column(condition)),
                "median": float(np.median(self.column(condition))),
                "quartiles": np.percentile(self.column(condition), [25, 50, 75]).tolist(),
                "birth_score": float(np.median(self.column(condition, "birth_score"))),
                "life_score": float(np.median(self.column(condition, "life_score"))),
            }
            for condition in CONDITIONS
        }

    @property
    def tests(self) -> list[dict[str, Any]]:
        """A two-sided Mann-Whitney U test of each pair. `wins` is how often a run of `first` scores more."""
        from scipy.stats import mannwhitneyu  # slow to import, and workers do not need it

        tests: list[dict[str, Any]] = []
        for first, second in combinations(CONDITIONS, 2):
            ours, theirs = self.column(first), self.column(second)
            u, p = map(float, mannwhitneyu(ours, theirs, alternative="two-sided"))
            wins = u / (len(ours) * len(theirs))
            tests.append({"first": first, "second": second, "u": u, "wins": wins, "p": p})
        adjusted = holm([test["p"] for test in tests]).tolist()
        return [test | {"p_holm": p} for test, p in zip(tests, adjusted, strict=True)]

    def to_json(self) -> dict[str, Any]:
        terms = {"steps": self.config.run.steps, "rules": self.config.rule_changes}
        return terms | {"conditions": self.conditions, "tests": self.tests}


def study(
    seeds: str | Iterable[int] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    resume: str | Path | None = None,
    logdir: str | Path = registry.LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = lambda done, total: None,
    **more: Any,
) -> Study:
    """Train each of ERL's conditions with each seed in a new folder, or go on with the study `resume`.

    Other keywords, and `settings`, are what `--set` takes, and hold for all conditions.
    """
    given = flatten(settings or {}) | flatten(more)
    for key in given:
        if key.removeprefix("erl.").partition(".")[0] in (*_NOT_SETTABLE, "checkpoint"):
            raise InputError(
                f"a study runs every condition and seed on the game for one step budget; leave out {key}"
            )
    if resume is None:
        config, chosen = resolve(DEFAULTS, given), _check_seeds(DEFAULT_SEEDS if seeds is None else seeds)
        output_folder(Path(logdir) / HOME)
    else:
        folder = _find(resume, logdir)
        config, chosen = _reopen(folder, seeds, given)
    Training(config)  # refuses what cannot run, and compiles before the workers start
    with open_pool(workers, cluster) as pool:
        if resume is None:
            folder = _create(Path(logdir) / HOME, config, chosen)
        try:
            with exclusive(folder):
                return _conduct(folder, config, chosen, pool, progress)
        except KeyboardInterrupt:
            code = (word for key, value in config.code.items() for word in option_for(key, value))
            command = shlex.join(["crossy", "study", "--resume", str(folder), *code])
            raise Interrupted(f"Interrupted. Go on with: {command}") from None


def _check_seeds(seeds: Any) -> list[int]:
    chosen = parse_seeds(seeds)
    if len(chosen) < 2:
        raise InputError(f"--seeds names the one seed {chosen[0]}; a study needs several, such as 0..99")
    return chosen


def _create(home: Path, config: Config, seeds: list[int]) -> Path:
    folder = new_folder(home)
    write_json(folder / SETTINGS, config.to_json())
    write_json(folder / SEEDS, seeds)
    registry.mark_latest(folder)
    return folder


def _find(name: str | Path, logdir: str | Path) -> Path:
    for home in (logdir, Path(logdir) / HOME):
        if (path := registry.find(name, home)) and (path / SEEDS).is_file():
            return output_folder(path)
    raise InputError(f"there is no study at {name}; give a folder in {Path(logdir) / HOME}, or latest")


def _reopen(folder: Path, seeds: Any, given: Flat) -> tuple[Config, list[int]]:
    """A study's own settings, which cannot change, and its seeds, to which more can be added."""
    stored = read_config(folder / SETTINGS, given)
    config = resolve(stored, given, {"algo": "erl"})
    for key, value in flatten(config.to_json()).items():
        if stored.get(key, value) != value:
            raise InputError(
                f"{key} was {stored[key]!r} in this study and cannot become {value!r} on resuming; "
                "leave it out, or start a new study"
            )
    before = _check_seeds(read_json(folder / SEEDS, "the list of seeds"))
    chosen = before if seeds is None else _check_seeds(seeds)
    if dropped := set(before) - set(chosen):
        raise InputError(
            f"this study has the seed {min(dropped)}; on resuming, --seeds can only add to its own"
        )
    return config, chosen


def _conduct(folder: Path, config: Config, seeds: list[int], pool: Pool, progress: Progress) -> Study:
    runs = [(condition, seed) for seed in seeds for condition in CONDITIONS]
    rows = {(row.condition, row.seed): row for row in _read_rows(folder / RESULTS)}
    waiting = [run for run in runs if run not in rows]
    write_json(folder / SEEDS, seeds)
    (folder / SUMMARY).unlink(missing_ok=True)
    log.info("Training %d of %d runs in %s", len(waiting), len(runs), folder)
    progress(len(runs) - len(waiting), len(runs))
    ended = pool.completed(run_one, [(config, *run) for run in waiting])
    for done, (index, future) in enumerate(ended, len(runs) - len(waiting) + 1):
        try:
            rows[waiting[index]] = future.result()
        except RunError as error:
            raise RunError("{}, seed {}: {}".format(*waiting[index], error)) from error
        write_csv(folder / RESULTS, Row._fields, (rows[run] for run in runs if run in rows))
        progress(done, len(runs))
    finished = Study(folder, config, [rows[run] for run in runs])
    write_json(folder / SUMMARY, finished.to_json())
    return finished


def _read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            kinds = Row.__annotations__.items()
            rows = [Row(*(kind(cells[name]) for name, kind in kinds)) for cells in csv.DictReader(file)]
        if np.isfinite([row.test_score for row in rows]).all():
            return rows
    except (ValueError, TypeError, KeyError, csv.Error):
        pass
    raise InputError(f"{path} is damaged; remove its bad lines, or the file, and those runs are done again")


def run_one(config: Config, condition: str, seed: int) -> Row:
    """Train in memory, on one core, and test."""
    run = config.run.model_copy(update={"seed": seed})
    training = Training(replace(config, run=run, learner=config.learner | {"condition": condition}))
    last = training.advance()
    while not training.done:
        last = training.advance()
    played = training.gate.task.play([training.best.policy], bank("test", config.eval.test_maps))
    birth, life = last["birth_score"], last["life_score"]
    steps, seconds = training.arena.steps, round(training.seconds, 3)
    return Row(
        condition, seed, float(played["score"].mean()), birth, life, steps, training.iteration, seconds
    )
