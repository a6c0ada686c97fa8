"""The validation gate: only a better mean on maps that training never sees replaces the saved policy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ai.errors import RunError
from ai.parallel.pool import Pool
from ai.policies.base import Policy
from ai.policies.kinds import KINDS
from ai.storage.state import State
from ai.tasks.base import Task
from ai.training.banks import bank


class Gate:
    best: State[Policy | None]
    best_eval: State[float]

    def __init__(self, task: Task, maps: int, pool: Pool | None = None) -> None:
        self.task, self.maps, self.pool = replace(task, reward=None), bank("validation", maps), pool
        self.best = None
        self.best_eval = np.nan

    def validate(self, candidates: Sequence[Policy], force: bool = False) -> tuple[float, bool]:
        """The best candidate's mean score, and whether that candidate is now the saved one."""
        if not isinstance(candidates, Sequence) or not candidates:
            raise RunError("the learner offered no candidate; return a list of policies from candidates()")
        shape = (len(self.task.interface.inputs), self.task.interface.actions)
        for policy in candidates:  # compiled code trusts their sizes, and the winner must be fit to store
            if type(policy) not in KINDS.values() or (policy.inputs, policy.actions) != shape:
                raise RunError(
                    f"the learner offered a {type(policy).__name__} that cannot be validated; candidates() "
                    f"must give policies such as ai.Network, with {shape[0]} inputs and {shape[1]} actions"
                )
        means = self.task.play(candidates, self.maps, self.pool)["score"].mean(axis=1)
        if not np.isfinite(means).all():
            raise RunError(f"{self.task.interface.env} gave a return that is not finite; mend its rewards")
        winner = int(means.argmax())
        improved = force or self.best is None or means[winner] > self.best_eval
        if improved:
            self.best, self.best_eval = copy_of(candidates[winner]), float(means[winner])
        return float(means[winner]), bool(improved)


def copy_of(policy: Policy) -> Policy:
    """A policy that shares no array with a learner that goes on changing them."""
    arrays: dict[str, Any] = {
        name: value.copy() for name, value in vars(policy).items() if isinstance(value, np.ndarray)
    }
    return replace(policy, **arrays)
