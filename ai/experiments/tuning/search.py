"""Searching for better settings on the dev maps, and testing the winner beside the defaults."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ai.errors import RunError
from ai.experiments.changes import refuse_changes, resumed_config
from ai.experiments.in_memory import check_trainable
from ai.experiments.runner import Repeated, Runner, failure_text
from ai.experiments.train import given_settings
from ai.experiments.tuning.final import FinalTest, final_test
from ai.experiments.tuning.folder import (
    BASE,
    BEST,
    HOME,
    MAX_TRIALS,
    SUMMARY,
    TRIALS,
    SearchPlan,
    TuningStudy,
    find_study,
    newest_study,
)
from ai.experiments.tuning.sampling import MAX_GRID, grid_size, propose
from ai.experiments.tuning.spaces import Space, default_space, is_among, read_space
from ai.experiments.tuning.trials import STAGES, Trial, pruning_bars, run_trial
from ai.storage.files import output_folder, user_path, write_json
from ai.storage.registry import LOGDIR
from ai.tasks.model import Model
from ai.training.config import Config, resolve
from ai.training.layers import Flat, merge
from ai.training.settings import BUDGETS
from ai.training.starts import configure_new, read_layers
from crossy.errors import InputError, require

log = logging.getLogger("crossy")
_MAY_CHANGE = ("trials", "final_seeds")  # on resuming
Source = str | Path | Mapping[str, Any] | None  # a JSON or YAML file, or what it would hold
Observer = Callable[[TuningStudy, Trial], None]  # is shown each trial as it ends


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
    comparison: FinalTest | None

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
    asked = {key: value for key in SearchPlan.model_fields if (value := more.pop(key, None)) is not None}
    given = given_settings(settings, more | {"algo": algo})
    layers = read_layers(config, given)
    with Runner("tune", workers, cluster) as runner:
        if resume:
            path = _to_resume(resume, layers, logdir)
            base = resumed_config(path / BASE, layers, "study", logdir)
            runner.reopen(path, Repeated.code_of(base))
            study = _resumed(TuningStudy.read(path, base), given, space, asked)
        else:
            base, init = _configure(layers, logdir)
            searched = default_space(base, given) if space is None else read_space(space, base, given)
            plan, home = _plan(asked, searched), output_folder(user_path(logdir) / HOME / base.label)
            check_trainable(base, init)
            with runner.create(home, Repeated.code_of(base), base.run.name) as path:
                study = TuningStudy(path, base, init, searched, plan)
                study.create()
        _search(study, runner, observers)
        return _conclude(study, runner)


def _configure(layers: Sequence[Flat], logdir: str | Path) -> tuple[Config, Model | None]:
    base, init = configure_new(layers, logdir)
    if base.run.steps and all(merge(*layers).get(budget) is None for budget in BUDGETS):
        share = base.task_kind.trial_share
        base = replace(base, run=base.run.model_copy(update={"steps": max(round(base.run.steps * share), 1)}))
    return base, init


def _plan(asked: Flat, space: Space) -> SearchPlan:
    plan = SearchPlan.parse(asked, "option")
    if plan.sampler != "grid":
        return plan
    size = grid_size(space)
    if size > (MAX_GRID if "trials" in asked else MAX_TRIALS):
        raise InputError(
            f"the grid has {size:,} points, and the limit is {MAX_TRIALS:,}, or {MAX_GRID:,} if --trials "
            "takes a part; shrink the space, or use another sampler"
        )
    return SearchPlan.parse({"trials": size} | asked, "option")


def _to_resume(resume: str | Path | bool, layers: Sequence[Flat], logdir: str | Path) -> Path:
    if not isinstance(resume, bool):
        return find_study(resume, logdir)
    if algo := merge(*layers).get("algo"):
        return find_study(user_path(logdir) / HOME / resolve({"algo": algo}).label, logdir)
    return newest_study(logdir)


def _resumed(study: TuningStudy, given: Flat, space: Source, asked: Flat) -> TuningStudy:
    """The stored study with its new plan. Changes that would make its trials incomparable are refused."""
    if space is not None and read_space(space, study.base, {}) != study.space:
        raise InputError("the space differs from that of the study; leave it out, or start a new study")
    if both := [name for name in study.space if is_among(name, given, study.base.run.algo)]:
        raise InputError(f"the study varies {both[0]}, which cannot be set on resuming; leave it out")
    plan = SearchPlan.parse(dict(study.plan) | asked, "option")
    refuse_changes(dict(study.plan), dict(plan), "study", _MAY_CHANGE)
    if plan.trials < len(study.trials):
        raise InputError(f"{study.path} has {len(study.trials)} trials already; give --trials a larger total")
    return replace(study, plan=plan)


def _search(study: TuningStudy, runner: Runner, observers: Sequence[Observer]) -> None:
    plan, run, workers = study.plan, study.base.run, runner.pool.size
    budget = " or ".join(f"{value:,} {name}" for name in BUDGETS if (value := getattr(run, name)))
    log.info("Tuning %s in %s: %d trials of %s each", ", ".join(study.space), study.path, plan.trials, budget)
    if plan.parallel < min(workers, plan.trials):
        log.info(
            "%d of %d workers are used; a study with a larger --parallel uses more", plan.parallel, workers
        )
    study.save()
    for first in range(0, plan.trials, plan.parallel):
        has_more = _fill_round(study, first)
        for trial in _run_round(study, first, runner):
            study.trials[trial.number] = trial
            study.save()
            for observer in observers:
                observer(study, trial)
        if not has_more:
            log.info("The space holds no more than these %d trials", len(study.trials))
            break


def _fill_round(study: TuningStudy, first: int) -> bool:
    """Add the trials that the round from number `first` lacks. False if the space ran out."""
    plan, trials = study.plan, study.trials
    while len(trials) < min(first + plan.parallel, plan.trials):
        settings = propose(study.space, plan.sampler, study.base.run.seed, trials[:first], trials[first:])
        if settings is None:
            return False
        trials.append(Trial(number=len(trials), settings=settings))
    return True


def _run_round(study: TuningStudy, first: int, runner: Runner) -> Iterator[Trial]:
    """Yield each waiting trial of the round as it ends."""
    plan = study.plan
    bars = pruning_bars(study.trials[:first]) if plan.prune else [None] * len(STAGES)
    waiting = [trial for trial in study.trials[first : first + plan.parallel] if trial.state == "waiting"]
    jobs = {trial.number: (study.base, trial.settings, study.init, plan.maps, bars) for trial in waiting}
    for number, future in runner.completed(run_trial, jobs):
        try:
            ended = Trial.parse(dict(study.trials[number]) | future.result(), "the result")
        except Exception as error:
            ended = study.trials[number].model_copy(
                update={"state": "failed", "error": failure_text(error)[:300]}
            )
        yield ended


def _conclude(study: TuningStudy, runner: Runner) -> Tuned:
    winner = study.winner
    if winner is None or winner.score is None:
        error = next(trial.error for trial in study.trials if trial.error)
        raise RunError(f"no trial was completed (see {study.path / TRIALS}); the first failure: {error}")
    states = [trial.state for trial in study.trials]
    result = Tuned(
        study=study.path,
        trials=study.path / TRIALS,
        config=study.path / BEST,
        command=Repeated.code_of(study.base).command("train", "config", study.path / BEST),
        best=winner.settings,
        best_trial=winner.number,
        dev_score=winner.score,
        states={state: states.count(state) for state in ("complete", "pruned", "failed")},
        comparison=final_test(study, winner, runner) if study.plan.final_seeds else None,
    )
    paths = ("study", "trials", "config", "command")  # a folder may be moved
    write_json(
        study.path / SUMMARY, {key: item for key, item in result.to_json().items() if key not in paths}
    )
    return result
