"""The one training loop, in memory: budgets, the gate and the log's rows. `trainer` gives it a folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ai.errors import Diverged, RunError
from ai.learners.base import Learner
from ai.parallel.pool import Pool
from ai.plugins import failure
from ai.policies.base import Policy
from ai.storage.state import State, capture, restore
from ai.tasks.model import Model
from ai.training.arena import TrainingArena
from ai.training.config import Config
from ai.training.gate import Gate, copy_of
from ai.training.metrics import learner_metrics, training_metrics
from crossy.errors import InputError


class Training:
    """Call `advance` until `done`. Building one checks all that can be checked without playing."""

    arena: State[TrainingArena]
    learner: State[Learner]
    gate: State[Gate]
    iteration: State[int]
    seconds: State[float]
    luck: State[float]  # the score of the best single training episode
    lucky: State[Policy | None]  # the policy that played it, if that is what is kept and it awaits validation
    history: State[list[dict[str, Any]]]  # one record for each time that the saved policy changed

    def __init__(self, config: Config, pool: Pool | None = None, init: Model | None = None) -> None:
        pool = pool or Pool(1)
        self.config, self.task = config, config.task()
        self._blas = ThreadpoolController()
        self.arena = TrainingArena(self.task, config.run.seed, pool, config.plugins)
        with self._learning(InputError):
            self.learner = config.algorithm.build(
                config.settings, self.arena, np.random.default_rng(config.run.seed)
            )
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
        self.iteration = 0
        self.seconds = 0.0
        self.luck, self.lucky, self.history = -np.inf, None, []
        if init is not None:
            self.gate.validate([init.policy])
            self._record_improvement()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent: of the one nearest its end, if there are several."""
        run = self.config.run
        spent = [
            (self.arena.steps, run.steps),
            (self.seconds, run.seconds),
            (self.arena.episodes, run.episodes),
        ]
        return min(max(used / budget for used, budget in spent if budget), 1.0)

    @property
    def reached_target(self) -> bool:
        return self.config.run.target is not None and self.gate.best_eval >= self.config.run.target

    @property
    def done(self) -> bool:
        return self.progress >= 1 or self.reached_target

    @property
    def best(self) -> Model:
        """The model that has passed the gate."""
        assert self.gate.best is not None
        about = {"algo": self.config.run.algo, "seed": self.config.run.seed}
        about |= {name: self.history[-1][name] for name in ("steps", "best_eval")}
        return Model(self.gate.best, self.task.interface, about)

    def advance(self) -> dict[str, float]:
        """Run one iteration, validate if that is due, and return the log's row."""
        started, steps_before = time.perf_counter(), self.arena.steps
        with self._learning(RunError):
            self.arena.begin_iteration(self.progress)
            own = self.learner.iterate(self.progress)
            metrics = training_metrics(self.arena.collect(), self.task)
            if self.arena.steps == steps_before:
                raise RunError(
                    "the learner played no step in an iteration; use arena.play or arena.environments"
                )
            elapsed = time.perf_counter() - started
            self.iteration += 1
            self.seconds += elapsed
            self._note_luck(metrics["lucky_episode"])
            due = self.iteration == 1 or self.iteration % self.config.eval.every == 0 or self.done
            validation = self._validate() if due else np.nan
        self.seconds += time.perf_counter() - started - elapsed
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

    def _validate(self) -> float:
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
