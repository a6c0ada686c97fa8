"""ERL beside its four controls: many short runs on one step budget, compared by their ranks."""

import csv
import logging
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ai.errors import RunError
from ai.experiments.benchmark.request import parse_seeds
from ai.experiments.changes import resumed_config
from ai.experiments.in_memory import advance_to, check_trainable, mean_score
from ai.experiments.runner import Progress, Repeated, Runner
from ai.experiments.train import given_settings
from ai.learners.erl.learner import CONDITIONS
from ai.stats import holm
from ai.storage import registry
from ai.storage.files import output_folder, user_path, write_csv, write_json
from ai.tasks.kinds import DEFAULT_ENV
from ai.training.config import Config, resolve
from ai.training.layers import read_config
from ai.training.loop import Training
from crossy import InputError
from crossy.schema import read_json

log = logging.getLogger("crossy")

HOME = "study"  # within the logdir
SETTINGS, SEEDS, RESULTS, SUMMARY = "settings.json", "seeds.json", "results.csv", "summary.json"
DEFAULT_SEEDS = "0..99"
DEFAULTS = {"algo": "erl", "steps": 1_500_000, "pop": 64}  # a small population, to get enough generations
_NOT_SETTABLE = (
    "algo",
    "condition",
    "seed",
    "env",
    "init",
    "name",
    "seconds",
    "episodes",
    "target",
    "checkpoint",
)


class StudyRun(NamedTuple):
    """One run, as `results.csv` holds it."""

    condition: str
    seed: int
    test_score: float
    birth_score: float  # this and the next are of the last generation
    life_score: float
    steps: int
    generations: int
    seconds: float
    late_score: float = np.nan  # on the last quarter of each life, over the last tenth of the generations


@dataclass(frozen=True)
class ErlStudy:
    folder: Path
    config: Config
    rows: list[StudyRun]

    @property
    def results(self) -> Path:
        return self.folder / RESULTS

    @property
    def judged_by(self) -> str:
        return _judged_by(self.config)

    def column(self, condition: str, name: str | None = None) -> list[float]:
        return [getattr(row, name or self.judged_by) for row in self.rows if row.condition == condition]

    @property
    def conditions(self) -> dict[str, dict[str, Any]]:
        """For each, the median and quartiles of the compared scores, and the medians of two others."""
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
        terms = {
            "steps": self.config.run.steps,
            "rules": self.config.rule_changes,
            "judged_by": self.judged_by,
        }
        return terms | {"conditions": self.conditions, "tests": self.tests}


def study(
    seeds: str | Iterable[int] | None = None,
    *,
    config: str | Path | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: str | Path | None = None,
    logdir: str | Path = registry.LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = lambda done, total: None,
    **more: Any,
) -> ErlStudy:
    """Train each of ERL's conditions with each seed in a new folder, or go on with the study `resume`.

    Other keywords, and `settings`, are what `--set` takes, and override `config`. All hold for
    every condition.
    """
    given = given_settings(settings, more)
    stored = {
        key: value for key, value in read_config(config, given).items() if not _is_a_runs_own(key, value)
    }
    layers = [stored, given]
    for key in stored | given:
        if key.lower().removeprefix("erl.").partition(".")[0] in _NOT_SETTABLE:
            raise InputError(
                f"a study runs every condition and seed on the game for one step budget; leave out {key}"
            )
    with Runner("study", workers, cluster) as runner:
        if resume is None:
            base, chosen = resolve(DEFAULTS, *layers), _check_seeds(DEFAULT_SEEDS if seeds is None else seeds)
            home = output_folder(user_path(logdir) / HOME)
            check_trainable(base)
            with runner.create(home, Repeated.code_of(base)) as folder:
                write_json(folder / SETTINGS, base.to_json())
                write_json(folder / SEEDS, chosen)
        else:
            folder = _find(resume, logdir)
            base = resumed_config(folder / SETTINGS, [*layers, {"algo": "erl"}], "study", logdir)
            check_trainable(base)
            runner.reopen(folder, Repeated.code_of(base))
            chosen = _add_seeds(folder, seeds)
        return _complete(folder, base, chosen, runner, progress)


def _judged_by(config: Config) -> str:
    """With permuted actions, the gate only picks whoever drew a lucky wiring, so its model says little."""
    return "late_score" if config.learner["permute_actions"] else "test_score"


def _is_a_runs_own(key: str, value: Any) -> bool:
    """What the config of one ERL run holds that a study has no use for."""
    if key.partition(".")[0] in ("condition", "seed", "name", "checkpoint"):
        return True
    return key in _NOT_SETTABLE and value in (None, "erl", DEFAULT_ENV)


def _check_seeds(seeds: Any) -> list[int]:
    chosen = parse_seeds(seeds)
    if len(chosen) < 2:
        raise InputError(f"--seeds names the one seed {chosen[0]}; a study needs several, such as 0..99")
    return chosen


def _find(name: str | Path, logdir: str | Path) -> Path:
    path = registry.find_marked(name, logdir, HOME, SEEDS)
    if path is None:
        raise InputError(f"there is no study at {name}; give a folder in {Path(logdir) / HOME}, or latest")
    return path


def _add_seeds(folder: Path, seeds: Any) -> list[int]:
    before = _check_seeds(read_json(folder / SEEDS, "the list of seeds"))
    chosen = before if seeds is None else _check_seeds(seeds)
    if dropped := set(before) - set(chosen):
        raise InputError(
            f"this study has the seed {min(dropped)}; on resuming, --seeds can only add to its own"
        )
    write_json(folder / SEEDS, chosen)
    return chosen


def _complete(folder: Path, config: Config, seeds: list[int], runner: Runner, progress: Progress) -> ErlStudy:
    runs = [(condition, seed) for seed in seeds for condition in CONDITIONS]
    rows = {(row.condition, row.seed): row for row in _read_rows(folder / RESULTS, _judged_by(config))}
    jobs = {run: (config, *run) for run in runs if run not in rows}
    log.info("Training %d of %d runs in %s", len(jobs), len(runs), folder)
    progress(len(runs) - len(jobs), len(runs))
    for done, (ended, future) in enumerate(runner.completed(run_one, jobs), len(runs) - len(jobs) + 1):
        try:
            rows[ended] = future.result()
        except RunError as error:
            raise RunError("{}, seed {}: {}".format(*ended, error)) from error
        write_csv(folder / RESULTS, StudyRun._fields, (rows[run] for run in runs if run in rows))
        progress(done, len(runs))
    finished = ErlStudy(folder, config, [rows[run] for run in runs])
    write_json(folder / SUMMARY, finished.to_json())
    return finished


def _read_rows(path: Path, judged_by: str) -> list[StudyRun]:
    """Rows of earlier releases have no `late_score`."""
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            kinds = StudyRun.__annotations__.items()
            lines = (
                cells | {"late_score": cells.get("late_score") or "nan"} for cells in csv.DictReader(file)
            )
            rows = [StudyRun(*(kind(cells[name]) for name, kind in kinds)) for cells in lines]
        if np.isfinite([getattr(row, judged_by) for row in rows]).all():
            return rows
    except (ValueError, TypeError, KeyError, csv.Error):
        pass
    raise InputError(f"{path} is damaged; remove its bad lines, or the file, and those runs are done again")


def run_one(config: Config, condition: str, seed: int) -> StudyRun:
    """Train in memory, on one core, and test."""
    run = config.run.model_copy(update={"seed": seed})
    own = replace(config, run=run, learner=config.learner | {"condition": condition})
    with closing(Training(own)) as training:
        log_rows = advance_to(training)
        score = mean_score(training, training.best.policy, "test", config.eval.test_maps)
    last, late = log_rows[-1], fmean(row["late_score"] for row in log_rows[-max(len(log_rows) // 10, 1) :])
    cost = training.arena.steps, training.iteration, round(training.seconds, 3)
    return StudyRun(condition, seed, score, last["birth_score"], last["life_score"], *cost, late)
