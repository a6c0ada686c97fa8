"""The one training loop, in memory: budgets, the gate and the log's rows. `trainer` gives it a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ai.errors import Diverged, RunError
from ai.learners import LEARNERS, find_learner
from ai.learners.base import Learner
from ai.parallel.pool import Pool
from ai.plugins import failure
from ai.policies.actions import Discrete
from ai.policies.base import Policy
from ai.storage.state import State, capture, restore
from ai.tasks.base import Task
from ai.tasks.model import Model
from ai.training.arena import TrainingArena
from ai.training.clock import awake_seconds
from ai.training.config import Config
from ai.training.gate import Gate, copy_of
from ai.training.metrics import learner_metrics, training_metrics
from ai.training.settings import BUDGETS, EarlierBudget
from crossy.errors import InputError


class Training:
    """Call `advance` until `done`. Building one checks all that can be checked without playing."""

    arena: State[TrainingArena]
    learner: State[Learner]
    gate: State[Gate]
    iteration: State[int]
    seconds: State[float]
    validated_steps: State[int]  # at the last validation
    luck: State[float]  # the score of the best single training episode
    lucky: State[Policy | None]  # the policy that played it, if that is what is kept and it awaits validation
    history: State[list[dict[str, Any]]]  # one record for each time that the saved policy changed

    def __init__(self, config: Config, pool: Pool | None = None, init: Model | None = None) -> None:
        pool = pool or Pool(1)
        self.config, self.task = config, config.task()
        self._last_terms = _terms_of(config.to_json(), 0)
        self._blas = ThreadpoolController()
        _check_actions(config, self.task)
        self.arena = TrainingArena(self.task, config.run.seed, pool, config.plugins)
        with self._learning(InputError):
            self.learner = config.algorithm.build(config.settings, self.arena, self.task.rng(config.run.seed))
            if init is not None:
                self.learner.start_from(init.policy)
        try:
            capture(self.learner, config.run.algo)  # refuses state that a checkpoint cannot hold
        except RecursionError:
            raise InputError(
                f"the attributes of {config.run.algo} lead in a circle; list one in its class's `transient`"
            ) from None
        self.task.warm_up()
        self.gate = Gate(self.task, config.eval.maps, pool)
        self.iteration = self.validated_steps = 0
        self.seconds = 0.0
        self.luck, self.lucky, self.history = -np.inf, None, []
        if init is not None:
            self.gate.validate([init.policy])
            self._record_improvement()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent: of the one nearest its end, if there are several."""
        return self._spent(self._terms())

    @property
    def reached_target(self) -> bool:
        return self.config.run.target is not None and self.gate.best_eval >= self.config.run.target

    @property
    def done(self) -> bool:
        return (self.progress >= 1 and self._terms() is self._last_terms) or self.reached_target

    @property
    def improved(self) -> bool:
        """Whether any validation beat the first, which with `init` is that of the starting model."""
        return len(self.history) > 1

    @property
    def best(self) -> Model:
        """The model that has passed the gate."""
        assert self.gate.best is not None
        about = {"algo": self.config.run.algo, "seed": self.config.run.seed}
        about |= {name: self.history[-1][name] for name in ("steps", "best_eval")}
        return Model(self.gate.best, self.task.interface, about)

    def advance(self) -> dict[str, float]:
        """Run one iteration, validate if that is due, and return the log's row."""
        started, steps_before = awake_seconds(), self.arena.steps
        with self._learning(RunError):
            terms = self._terms()
            self.arena.begin_iteration(self.progress)
            own = self.learner.iterate(self.progress)
            metrics = training_metrics(self.arena.collect(), self.task)
            if self.arena.steps == steps_before:
                raise RunError(
                    "the learner played no step in an iteration; use arena.play or arena.environments"
                )
            elapsed = awake_seconds() - started
            self.iteration += 1
            self.seconds += elapsed
            self._note_luck(metrics["lucky_episode"])
            due = self._is_validation_due(terms, self.arena.steps - steps_before)
            validation = self._validate() if due else np.nan
        self.seconds += awake_seconds() - started - elapsed
        row = {
            "iteration": self.iteration,
            "steps": self.arena.steps,
            "episodes": self.arena.episodes,
            "seconds": self.seconds,
            "steps_per_second": (self.arena.steps - steps_before) / elapsed,
            "validation": validation,
            "best_eval": self.gate.best_eval,
        } | metrics
        return row | learner_metrics(own, row)

    def close(self) -> None:
        """Close the environments. The task can still play afterwards, and opens others then."""
        self.arena.close()

    def get_checkpoint(self) -> dict[str, Any]:
        return {"config": self.config.to_json(), "inputs": self.task.interface.inputs, "state": capture(self)}

    def set_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        restore(self, checkpoint["state"])
        for batch in self.arena.batches:
            batch.resumed()
        self._record_extension(checkpoint["config"])

    def _record_extension(self, before: dict[str, Any]) -> None:
        """If the budget is not the one that the run had so far, note the old one in the config."""
        earlier = [EarlierBudget.parse(terms) for terms in before.get("earlier_budgets", ())]
        if _terms_of(before, 0) != self._last_terms:
            past = [terms for terms in earlier if terms.iterations < self.iteration]
            in_force = [*earlier[len(past) :], _terms_of(before, 0)][0]
            earlier = [*past, in_force.model_copy(update={"iterations": self.iteration})]
        run = self.config.run.model_copy(update={"earlier_budgets": tuple(earlier)})
        self.config = replace(self.config, run=run)

    @contextmanager
    def _learning(self, stop: type[Exception]) -> Iterator[None]:
        """Around calls of the learner. If it is a user's, what it raises becomes a `stop` of one line."""
        try:
            with self._blas.limit(limits=1), np.errstate(all="ignore"):  # divergence is reported instead
                yield
        except (InputError, RunError, MemoryError):
            raise
        except Exception as error:
            if self.config.run.algo in self.config.plugins:
                raise stop(f"the learner {self.config.run.algo} failed with {failure(error)}") from error
            if isinstance(error, OverflowError):
                raise Diverged("the learner diverged: a number overflowed; lower its step size") from error
            raise

    def _note_luck(self, score: float) -> None:
        if score > self.luck:
            self.luck = score
            if self.config.eval.keep == "luckiest":
                self.lucky = copy_of(self.learner.luckiest())

    def _terms(self) -> EarlierBudget:
        """The budget of the next iteration: the run's own, unless it is repeating an earlier one."""
        earlier = (terms for terms in self.config.run.earlier_budgets if self.iteration < terms.iterations)
        return next(earlier, self._last_terms)

    def _spent(self, terms: EarlierBudget) -> float:
        used = [
            (self.arena.steps, terms.steps),
            (self.seconds, terms.seconds),
            (self.arena.episodes, terms.episodes),
        ]
        return min(max((amount / budget for amount, budget in used if budget), default=0.0), 1.0)

    def _is_validation_due(self, terms: EarlierBudget, iteration_steps: int) -> bool:
        """With a target, so often that the steps which it took are known to within a tenth."""
        is_timing = (
            terms.target is not None and self.arena.steps + iteration_steps > 1.1 * self.validated_steps
        )
        return (
            self.iteration == 1 or self.iteration % terms.every == 0 or self._spent(terms) >= 1 or is_timing
        )

    def _validate(self) -> float:
        self.validated_steps = self.arena.steps
        if self.lucky is not None:
            mean, improved = self.gate.validate([self.lucky], force=True)
            self.lucky = None
        elif self.config.eval.keep == "luckiest" and self.gate.best is not None:
            return self.gate.best_eval
        else:
            mean, improved = self.gate.validate(self.learner.candidates())
        if improved:
            self._record_improvement()
        return mean

    def _record_improvement(self) -> None:
        now = {"iteration": self.iteration, "steps": self.arena.steps, "seconds": round(self.seconds, 3)}
        self.history.append(now | {"best_eval": self.gate.best_eval})


def _terms_of(config: dict[str, Any], iterations: int) -> EarlierBudget:
    budgets = {name: config[name] for name in (*BUDGETS, "target")}
    return EarlierBudget(iterations=iterations, every=config["eval"]["every"], **budgets)


def _check_actions(config: Config, task: Task) -> None:
    if not (config.algorithm.continuous or isinstance(task.interface.action_space, Discrete)):
        able = ", ".join(name for name in LEARNERS if find_learner(name).continuous)
        raise InputError(
            f"{config.run.algo} needs discrete actions, and {config.run.env} has continuous ones; "
            f"use one of {able}"
        )
