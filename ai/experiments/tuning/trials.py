"""One trial of a tuning study: a run in memory, on whichever worker, that ends itself if it lags."""

from collections.abc import Sequence
from contextlib import closing
from statistics import median
from typing import Any, Literal

from ai.experiments.in_memory import advance_to, mean_score
from ai.experiments.tuning.spaces import varied
from ai.tasks.model import Model
from ai.training.config import Config
from ai.training.layers import Flat
from ai.training.loop import Training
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
    stages: list[float] = []
    with closing(Training(varied(base, settings), init=init)) as training:
        for share, bar in zip(STAGES, bars, strict=True):
            advance_to(training, share)
            if training.done:
                break
            # The gate may not have looked for a long while, so the learner's present policies count too.
            policies = [training.best.policy, *training.learner.candidates()]
            stages.append(max(mean_score(training, policy, "dev", maps) for policy in policies))
            if bar is not None and stages[-1] < bar:
                return {"state": "pruned", "stages": stages} | _cost(training)
        advance_to(training)
        score = mean_score(training, training.best.policy, "dev", maps)
    return {"state": "complete", "stages": stages, "score": score} | _cost(training)


def run_final(config: Config, init: Model | None, used_maps: int) -> float:
    """Train, and return the saved model's mean on the test maps that follow the used ones."""
    with closing(Training(config, init=init)) as training:
        advance_to(training)
        return mean_score(training, training.best.policy, "test", config.eval.test_maps, used_maps)


def _cost(training: Training) -> dict[str, Any]:
    return {"steps": training.arena.steps, "seconds": round(training.seconds, 3)}
