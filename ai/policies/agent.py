"""A user's own agent as a policy: it is called, and what it returns is checked."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ai.errors import RunError
from ai.plugins import Plugin, failure, import_named
from ai.policies.actions import ActionSpace, Discrete
from ai.policies.base import Policy, Program
from crossy.errors import InputError

AGENT_FORMS = "a function, or a class or object with `act` or `predict`"


def is_agent(code: object) -> bool:
    return callable(code) or any(callable(getattr(code, name, None)) for name in ("act", "predict"))


@dataclass(frozen=True, eq=False)
class Agent(Policy):
    """It takes a batch of whole observations, and returns the environment's own actions."""

    kind = "agent"
    compiles = False
    fits_any_task = True
    code: Plugin
    flat: bool = False  # whether it takes observations flattened, as `Model.act` does
    observation_shape: tuple[int, ...] = ()
    space: ActionSpace = Discrete(1)

    def fitted(self, observation_shape: tuple[int, ...], space: ActionSpace) -> Self:
        inputs = int(np.prod(observation_shape))
        return replace(
            self, inputs=inputs, actions=space.size, observation_shape=observation_shape, space=space
        )

    @cached_property
    def player(self) -> Any:
        """The user's function or object."""
        found = self.code.given
        if found is None:
            place, _, name = self.code.name.rpartition(":")
            found = getattr(import_named(place, self.code.source), name, None)
            found = self.code.load() if found is None else found  # which refuses, with a hint
        if isinstance(found, type):
            try:
                found = found()
            except Exception as error:
                raise InputError(
                    f"cannot make the agent {self.code.name} without arguments: {failure(error)}"
                ) from error
        if not is_agent(found):
            raise InputError(f"{self.code.name} is no agent; name {AGENT_FORMS}")
        return found

    @property
    def has_memory(self) -> bool:
        """If so, it gets one episode at a time, as batches of one, and is reset before each."""
        return callable(getattr(self.player, "reset", None))

    def reset(self, seed: int) -> None:
        if self.has_memory:
            try:
                self.player.reset()
            except (Exception, SystemExit) as error:
                raise self._failed(f"raised {failure(error)} in reset()", [seed], 0, 0) from error

    def decide(
        self, observations: Any, maps: Sequence[int] | np.ndarray | None = None, step: int | Sequence[int] = 0
    ) -> np.ndarray:
        """Its legal actions for a batch, which comes from `step` (from 1; one, or one each) of `maps`."""
        count = len(observations if maps is None else maps)
        try:
            returned = self._call(observations)
        except (Exception, SystemExit) as error:
            raise self._failed(f"raised {failure(error)}", maps, self._culprit(observations), step) from error
        shape = (count,) if isinstance(self.space, Discrete) else (count, *self.space.shape)
        try:
            actions = np.asarray(returned, np.float64)
        except (TypeError, ValueError, RuntimeError):
            raise self._failed(f"returned {reprlib.repr(returned)}, not numbers", maps, 0, step) from None
        if actions.shape != shape and not (count == 1 and actions.size == np.prod(shape)):
            what = "None" if returned is None else f"the shape {actions.shape}"
            problem = f"returned {what} for a batch of {count}; return one action for each, the shape {shape}"
            raise self._failed(problem, maps, 0, step)
        return self._legal(actions.reshape(shape), maps, step)

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """1 for the action that it plays, and 0 for the others."""
        if not isinstance(self.space, Discrete):
            raise InputError(f"the agent {self.code.name} gives actions, not values; call act")
        actions = self.decide(inputs.reshape(-1, *self.observation_shape)) - self.space.first
        return np.eye(self.actions, dtype=np.float32)[actions]

    def program(self) -> Program:
        raise InputError(f"the agent {self.code.name} has no weights; give a trained model")

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes its own player."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _call(self, observations: Any) -> Any:
        player = self.player
        if hasattr(player, "act"):
            return player.act(observations)
        if hasattr(player, "predict"):  # as in Stable-Baselines3
            return player.predict(observations, deterministic=True)[0]
        return player(observations)

    def _culprit(self, observations: Any) -> int:
        """The first row of a batch that it fails on alone; 0 if that cannot be told."""
        if isinstance(observations, np.ndarray) and not self.has_memory:
            for row in range(len(observations)):
                try:
                    self._call(observations[row : row + 1])
                except (Exception, SystemExit):
                    return row
        return 0

    def _legal(self, actions: np.ndarray, maps: Any, step: Any) -> np.ndarray:
        space, flat = self.space, actions.reshape(len(actions), -1)
        if isinstance(space, Discrete):
            last = space.first + space.size - 1
            legal = (flat >= space.first) & (flat <= last) & (flat == np.floor(flat))
            allowed = f"whole numbers from {space.first} to {last}"
        else:
            legal = (flat >= space.low) & (flat <= space.high) & np.isfinite(flat)
            allowed = f"numbers from {reprlib.repr(space.low)} to {reprlib.repr(space.high)}"
        if not legal.all():
            row, column = np.argwhere(~legal)[0]
            raise self._failed(f"played the action {flat[row, column]:g}; return {allowed}", maps, row, step)
        return actions.astype(np.int64) if isinstance(space, Discrete) else actions

    def _failed(self, problem: str, maps: Any, row: int, step: Any) -> RunError:
        own_step = step if isinstance(step, int) else step[row]
        place = "" if maps is None else f"on map {maps[row]}, step {own_step}, "
        return RunError(f"{place}the agent {self.code.name} {problem}")
