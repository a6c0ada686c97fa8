"""Choosing a trial's settings, with Optuna.

No sampler outlives a choice: each is seeded by the study's seed and the trial's number, and is told
the earlier trials. So a resumed study goes on as an unbroken one, and stores nothing of Optuna's.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, product
from typing import Any

import numpy as np

from ai.experiments.tuning.spaces import Range, Space, WholeRange
from ai.experiments.tuning.trials import Trial
from ai.training.layers import Flat
from crossy.errors import require

MAX_GRID = 100_000
RANDOM_START = 8  # trials before TPE has enough to go on
_OWN_DRAWS, _RANDOM_DRAWS = 4, 100  # in search of settings that no trial has had


def grid_size(space: Space) -> int:
    return math.prod(len(values) for values in _grid(space).values())


def propose(
    space: Space, sampler: str, seed: int, known: Sequence[Trial], rest: Sequence[Trial]
) -> Flat | None:
    """New settings, or None if the space has no more. The scores of `known` count, those of `rest` do not."""
    taken = [trial.settings for trial in (*known, *rest)]
    if sampler == "grid" and len(taken) >= grid_size(space):
        return None
    own_seed = int(np.random.SeedSequence([seed, len(taken)]).generate_state(1)[0])
    with _quiet_optuna() as optuna:
        random = optuna.samplers.RandomSampler(own_seed)
        if sampler == "grid":  # it takes the point of the trial's number, in an order that the seed fixes
            chosen = optuna.samplers.GridSampler(_grid(space), seed)
        elif sampler == "tpe":
            chosen = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=own_seed)
        else:
            chosen = random
        shapes = {name: _distribution(optuna, dimension) for name, dimension in space.items()}
        study = optuna.create_study(direction="maximize", sampler=chosen)
        study.add_trials(_frozen(optuna, trial, space, shapes) for trial in known)
        study.add_trials(optuna.trial.create_trial(state=optuna.trial.TrialState.FAIL) for _ in rest)
        spare = optuna.create_study(sampler=random)
        points = chain(
            (study.ask(shapes).params for _ in range(_OWN_DRAWS)),
            (spare.ask(shapes).params for _ in range(_RANDOM_DRAWS)),
            _every_point(space),
        )
        proposals = (_settings(point, space) for point in points)
        return next((settings for settings in proposals if settings not in taken), None)


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    optuna = require("optuna", "tune")
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(before)


def _grid(space: Space) -> dict[str, Sequence[Any]]:
    """Optuna sees a list's indices, as its own choices cannot be lists such as `hidden`."""
    return {name: one.grid() if isinstance(one, Range) else range(len(one)) for name, one in space.items()}


def _every_point(space: Space) -> Iterator[Flat]:
    """For the last few points of a small space, which chance may miss."""
    axes = _grid(space)
    for name, one in space.items():
        if isinstance(one, WholeRange):
            axes[name] = range(int(one.low), int(one.high) + 1)[:MAX_GRID]
    for values in product(*axes.values()):
        yield dict(zip(space, values, strict=True))


def _settings(point: Flat, space: Space) -> Flat:
    return {
        name: one.tidy(point[name]) if isinstance(one, Range) else one[point[name]]
        for name, one in space.items()
    }


def _distribution(optuna: Any, dimension: Range | list[Any]) -> Any:
    if isinstance(dimension, WholeRange):
        return optuna.distributions.IntDistribution(
            int(dimension.low), int(dimension.high), log=dimension.log
        )
    if isinstance(dimension, Range):
        return optuna.distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)
    return optuna.distributions.CategoricalDistribution(range(len(dimension)))


def _frozen(optuna: Any, trial: Trial, space: Space, shapes: dict[str, Any]) -> Any:
    """A failed trial counts as pruned at once, so that TPE steers away from it."""
    states = optuna.trial.TrialState
    return optuna.trial.create_trial(
        state=states.COMPLETE if trial.state == "complete" else states.PRUNED,
        value=trial.score,
        intermediate_values=dict(enumerate(trial.stages)),
        distributions=shapes,
        params={
            name: trial.settings[name] if isinstance(one, Range) else one.index(trial.settings[name])
            for name, one in space.items()
        },
    )
