"""One trial of a tuning study: a run in memory, on whichever worker, that ends itself if it lags."""

from collections.abc import Sequence
from statistics import median
from typing import Any, Literal

from ai.errors import RunError
from ai.experiments.tuning.spaces import varied
from ai.policies.base import Policy
from ai.tasks.model import Model
from ai.training.banks import bank
from ai.training.config import Config
from ai.training.layers import Flat
from ai.training.loop import Training
from crossy.errors import InputError
from crossy.schema import Schema

STAGES = (0.25, 0.5)  # shares of the budget at which a trial may be pruned
RIVALS = 3  # earlier trials that must have reached a stage before it prunes any


class Trial(Schema):
    number: int
    settings: dict[str, Any]
    state: Literal["waiting", "complete", "pruned", "failed"] = "waiting"
    score: float | None = None  # of the saved model on the dev maps; only a complete trial has one
    stages: tuple[float, ...] = ()  # the dev score at each stage that it reached
    steps: int | None = None
    seconds: float | None = None
    error: str | None = None


def pruning_bars(earlier: Sequence[Trial]) -> list[float | None]:
    """The score that a trial needs at each stage: the median of those that got there."""
    reached = (
        [one.stages[stage] for one in earlier if len(one.stages) > stage] for stage in range(len(STAGES))
    )
    return [median(scores) if len(scores) >= RIVALS else None for scores in reached]


def run_trial(
    base: Config, settings: Flat, init: Model | None, maps: int, bars: Sequence[float | None]
) -> dict[str, Any]:
    """Train until the budget ends or a bar is missed, and return the fields of `Trial` that tell how."""
    training = Training(varied(base, settings), init=init)
    stages: list[float] = []
    for share, bar in zip(STAGES, bars, strict=True):
        while training.progress < share and not training.done:
            training.advance()
        if training.done:
            break
        # The gate may not have looked for a long while, so the learner's present policies count too.
        stages.append(
            _best_mean(training, [training.best.policy, *training.learner.candidates()], "dev", maps)
        )
        if bar is not None and stages[-1] < bar:
            return {"state": "pruned", "stages": stages} | _cost(training)
    return {"state": "complete", "stages": stages, "score": _finish(training, "dev", maps)} | _cost(training)


def run_final(config: Config, init: Model | None) -> float:
    """Train, and return the saved model's mean on the test maps."""
    return _finish(Training(config, init=init), "test", config.eval.test_maps)


def describe(error: BaseException) -> str:
    """Why a job failed, in one line."""
    kind = "" if isinstance(error, InputError | RunError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())[:300]


def _finish(training: Training, bank_name: str, maps: int) -> float:
    while not training.done or not training.iteration:
        training.advance()
    return _best_mean(training, [training.best.policy], bank_name, maps)


def _best_mean(training: Training, policies: Sequence[Policy], bank_name: str, maps: int) -> float:
    return float(training.gate.task.play(policies, bank(bank_name, maps))["score"].mean(axis=1).max())


def _cost(training: Training) -> dict[str, Any]:
    return {"steps": training.arena.steps, "seconds": round(training.seconds, 3)}
