"""Searching for better settings on the dev maps, and testing the winner beside the defaults."""

import logging
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ai.errors import Interrupted, RunError
from ai.experiments.tuning.folder import (
    BASE,
    BEST,
    HOME,
    MAX_TRIALS,
    SUMMARY,
    TRIALS,
    Final,
    Plan,
    Study,
    find_study,
    newest_study,
)
from ai.experiments.tuning.sampling import MAX_GRID, grid_size, propose
from ai.experiments.tuning.spaces import Space, default_space, read_space, varied
from ai.experiments.tuning.trials import STAGES, Trial, describe, pruning_bars, run_final, run_trial
from ai.parallel.pool import Pool, open_pool
from ai.stats import mean_interval
from ai.storage.files import output_folder, write_json
from ai.storage.folder import exclusive
from ai.storage.registry import LOGDIR
from ai.tasks.model import Model
from ai.training.banks import MAX_RUN_SEED
from ai.training.config import Config, resolve
from ai.training.layers import Flat, flatten, merge, option_for, read_config
from ai.training.loop import Training
from ai.training.settings import BUDGETS
from ai.training.starts import configure_new, read_layers
from crossy.errors import InputError, require

log = logging.getLogger("crossy")
_MAY_CHANGE = ("trials", "final_seeds")  # on resuming
Source = str | Path | Mapping[str, Any] | None  # a JSON file, or what it would hold
Observer = Callable[[Study, Trial], None]  # is shown each trial as it ends


@dataclass(frozen=True)
class Comparison:
    """Test scores of runs on new seeds, one of each kind for each seed."""

    seeds: list[int]
    tuned: list[float]
    defaults: list[float]
    gain: float  # the mean of the differences
    gain_ci95: tuple[float, float]


@dataclass(frozen=True)
class Tuned:
    """How a study ended. `summary.json` holds the same, without the paths."""

    study: Path
    trials: Path
    config: Path  # for `train --config`
    command: str  # trains the winner
    best: Flat  # the winner's values of the settings in the space
    best_trial: int
    dev_score: float  # the highest among the trials: a selected maximum
    states: dict[str, int]
    comparison: Comparison | None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"comparison": self.comparison and vars(self.comparison)}


def tune(
    algo: Any = None,
    *,
    space: Source = None,
    config: Source = None,
    settings: Mapping[str, Any] | None = None,
    resume: str | Path | bool | None = None,
    logdir: str | Path = LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    observers: Sequence[Observer] = (),
    **more: Any,
) -> Tuned:
    """Search `space` in a new study, or go on with the study `resume`; True means the newest.

    The keywords `trials`, `sampler`, `parallel`, `maps`, `prune` and `final_seeds` plan the search.
    Others, `settings` and `config` are as in `train`, and hold for every trial.
    """
    require("optuna", "tune")
    more = {key: value for key, value in more.items() if value is not None}
    asked = {key: more.pop(key) for key in Plan.model_fields if key in more}
    given = flatten(settings or {}) | flatten(more) | ({} if algo is None else {"algo": algo})
    layers = read_layers(config, given)
    if resume:
        path = output_folder(_to_resume(resume, layers, logdir))
        with exclusive(path):
            study = _resumed(path, layers, space, asked)
            with open_pool(workers, cluster) as pool:
                return _conduct(study, pool, observers)
    base, init = _configure(layers, logdir)
    searched = default_space(base, given) if space is None else read_space(space, base, given)
    plan = _plan(asked, searched)
    home = output_folder(Path(logdir) / HOME / base.label)
    with open_pool(workers, cluster) as pool:
        Training(base, init=init)  # refuses what no trial could run, and compiles before workers start
        study = Study.create(home, base, init, searched, plan)
        with exclusive(study.path):
            return _conduct(study, pool, observers)


def _command(study: Study, name: str, option: str, path: Path) -> str:
    """A `crossy` command, which repeats the names of the user's own code."""
    base = study.base
    if any(plugin.given is not None for plugin in base.plugins.values()):  # no command can name these
        return f"ai.{name}({', '.join(f'{key}=...' for key in base.code)}, {option}={str(path)!r})"
    code = (word for key, value in base.code.items() for word in option_for(key, value))
    return shlex.join(["crossy", name, f"--{option}", str(path), *code])


def _configure(layers: Sequence[Flat], logdir: str | Path) -> tuple[Config, Model | None]:
    base, init = configure_new(layers, logdir)
    if base.run.steps and all(merge(*layers).get(budget) is None for budget in BUDGETS):
        share = base.task_kind.trial_share
        base = replace(base, run=base.run.model_copy(update={"steps": max(round(base.run.steps * share), 1)}))
    return base, init


def _plan(asked: Flat, space: Space) -> Plan:
    plan = Plan.parse(asked, "option")
    if plan.sampler != "grid":
        return plan
    size = grid_size(space)
    if size > (MAX_GRID if "trials" in asked else MAX_TRIALS):
        raise InputError(
            f"the grid has {size:,} points, and the limit is {MAX_TRIALS:,}, or {MAX_GRID:,} if --trials "
            "takes a part; shrink the space, or use another sampler"
        )
    return Plan.parse({"trials": size} | asked, "option")


def _to_resume(resume: str | Path | bool, layers: Sequence[Flat], logdir: str | Path) -> Path:
    if not isinstance(resume, bool):
        return find_study(resume, logdir)
    if algo := merge(*layers).get("algo"):
        return find_study(Path(logdir) / HOME / resolve({"algo": algo}).label, logdir)
    return newest_study(logdir)


def _resumed(path: Path, layers: Sequence[Flat], space: Source, asked: Flat) -> Study:
    """The stored study. Changes that would make its trials incomparable are refused."""
    stored = read_config(path / BASE, merge(*layers))
    base = resolve(stored, *layers)
    for key, value in flatten(base.to_json()).items():
        _check_unchanged(key, stored.get(key, value), value)
    study = Study.read(path, base)
    if space is not None and read_space(space, base, {}) != study.space:
        raise InputError("the space differs from that of the study; leave it out, or start a new study")
    if both := {key.removeprefix(f"{base.run.algo}.") for key in layers[-1]} & study.space.keys():
        raise InputError(f"the study varies {min(both)}, which cannot be set on resuming; leave it out")
    plan = Plan.parse(dict(study.plan) | asked, "option")
    for key in asked.keys() - _MAY_CHANGE:
        _check_unchanged(key, getattr(study.plan, key), getattr(plan, key))
    if plan.trials < len(study.trials):
        raise InputError(f"{path} has {len(study.trials)} trials already; give --trials a larger total")
    study.plan = plan
    return study


def _check_unchanged(key: str, before: Any, now: Any) -> None:
    if before != now:
        raise InputError(
            f"{key} was {before!r} in this study and cannot become {now!r} on resuming; "
            "leave it out, or start a new study"
        )


def _conduct(study: Study, pool: Pool, observers: Sequence[Observer]) -> Tuned:
    plan, run = study.plan, study.base.run
    budget = " or ".join(f"{value:,} {name}" for name in BUDGETS if (value := getattr(run, name)))
    log.info("Tuning %s in %s: %d trials of %s each", ", ".join(study.space), study.path, plan.trials, budget)
    if plan.parallel < min(pool.size, plan.trials):
        log.info(
            "%d of %d workers are used; a study with a larger --parallel uses more", plan.parallel, pool.size
        )
    with _resumable(study):
        (study.path / SUMMARY).unlink(missing_ok=True)
        study.save()
        for first in range(0, plan.trials, plan.parallel):
            has_more = _fill_round(study, first)
            for trial in _run_round(study, first, pool):
                study.trials[trial.number] = trial
                study.save()
                for observer in observers:
                    observer(study, trial)
            if not has_more:
                log.info("The space holds no more than these %d trials", len(study.trials))
                break
        return _conclude(study, pool)


@contextmanager
def _resumable(study: Study) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        command = _command(study, "tune", "resume", study.path)
        raise Interrupted(f"Interrupted. Go on with: {command}") from None


def _fill_round(study: Study, first: int) -> bool:
    """Add the trials that the round from number `first` lacks. False if the space ran out."""
    plan, trials = study.plan, study.trials
    while len(trials) < min(first + plan.parallel, plan.trials):
        settings = propose(study.space, plan.sampler, study.base.run.seed, trials[:first], trials[first:])
        if settings is None:
            return False
        trials.append(Trial(number=len(trials), settings=settings))
    return True


def _run_round(study: Study, first: int, pool: Pool) -> Iterator[Trial]:
    """Yield each waiting trial of the round as it ends."""
    plan = study.plan
    bars = pruning_bars(study.trials[:first]) if plan.prune else [None] * len(STAGES)
    waiting = [trial for trial in study.trials[first : first + plan.parallel] if trial.state == "waiting"]
    jobs = [(study.base, trial.settings, study.init, plan.maps, bars) for trial in waiting]
    for index, future in pool.completed(run_trial, jobs):
        try:
            ended = Trial.parse(dict(waiting[index]) | future.result(), "the result")
        except Exception as error:
            ended = waiting[index].model_copy(update={"state": "failed", "error": describe(error)})
        yield ended


def _conclude(study: Study, pool: Pool) -> Tuned:
    winner = study.winner
    if winner is None or winner.score is None:
        error = next(trial.error for trial in study.trials if trial.error)
        raise RunError(f"no trial was completed (see {study.path / TRIALS}); the first failure: {error}")
    states = [trial.state for trial in study.trials]
    result = Tuned(
        study=study.path,
        trials=study.path / TRIALS,
        config=study.path / BEST,
        command=_command(study, "train", "config", study.path / BEST),
        best=winner.settings,
        best_trial=winner.number,
        dev_score=winner.score,
        states={state: states.count(state) for state in ("complete", "pruned", "failed")},
        comparison=_compare(study, winner, pool) if study.plan.final_seeds else None,
    )
    paths = ("study", "trials", "config", "command")  # a folder may be moved
    write_json(
        study.path / SUMMARY, {key: item for key, item in result.to_json().items() if key not in paths}
    )
    return result


def _compare(study: Study, winner: Trial, pool: Pool) -> Comparison:
    """Train the winner and the defaults on seeds that no trial had. Only these runs see the test maps."""
    seeds = [(study.base.run.seed + 1 + step) % (MAX_RUN_SEED + 1) for step in range(study.plan.final_seeds)]
    sides = {winner.number: winner.settings, None: {}}
    scores = {(final.trial, final.seed): final.test_score for final in study.finals}
    missing = [(side, seed) for seed in seeds for side in sides if (side, seed) not in scores]
    if missing:
        log.info("Training the winner and the defaults on %d new seeds, for the test maps", len(seeds))
    jobs = [(varied(study.base, sides[side] | {"seed": seed}), study.init) for side, seed in missing]
    for index, future in pool.completed(run_final, jobs):
        side, seed = missing[index]
        if error := future.exception():
            raise RunError(
                f"the {'defaults' if side is None else 'winner'} failed on seed {seed}: {describe(error)}; "
                f"the search itself is whole, with its winner in {study.path / BEST}"
            )
        scores[side, seed] = future.result()
        study.finals.append(Final(trial=side, seed=seed, test_score=future.result()))
        study.save()
    tuned, defaults = ([scores[side, seed] for seed in seeds] for side in sides)
    gains = [ours - theirs for ours, theirs in zip(tuned, defaults, strict=True)]
    return Comparison(seeds, tuned, defaults, fmean(gains), mean_interval(gains))
