"""What a policy reads of a Gymnasium environment, and the actions that it gives."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, PositiveInt, model_validator

from ai.policies.actions import ActionSpace, Continuous, Discrete
from ai.tasks.gymnasium.options import EnvOptions
from ai.tasks.interface import MAX_ACTIONS, Interface
from crossy.errors import InputError
from crossy.schema import Schema

MAX_INPUTS = 100_000


class ActionBounds(Schema):
    """A `Box` of actions, flat. None stands for no bound, since JSON has no infinity."""

    low: tuple[float | None, ...]
    high: tuple[float | None, ...]
    shape: tuple[PositiveInt, ...]

    @classmethod
    def of(cls, box: spaces.Box) -> Self:
        low, high = (
            tuple(bound if math.isfinite(bound) else None for bound in side.ravel().tolist())
            for side in (box.low, box.high)
        )
        return cls(low=low, high=high, shape=box.shape)

    @cached_property
    def space(self) -> Continuous:
        low = tuple(-math.inf if bound is None else bound for bound in self.low)
        high = tuple(math.inf if bound is None else bound for bound in self.high)
        return Continuous(low, high, self.shape)


class GymInterface(Interface):
    """The inputs are the last `frames` observations, oldest first, each flattened."""

    made_with: EnvOptions = Field(default_factory=lambda: EnvOptions.parse({}))
    shape: tuple[PositiveInt, ...] = ()  # of one observation, if it is an array of several dimensions
    bounds: ActionBounds | None = None  # if the actions are continuous

    @classmethod
    def of(cls, env: str, settings: EnvOptions, observations: spaces.Space, actions: spaces.Space) -> Self:
        """The interface to an environment with these spaces. Those that no policy fits are refused."""
        size, frames = _flat_size(observations), settings.frames
        if not 0 < size * frames <= MAX_INPUTS:
            stacked = f", in {frames} frames," if frames > 1 else ""
            raise InputError(
                f"{env} has observations ({type(observations).__name__}) that{stacked} do not flatten to "
                f"a vector of at most {MAX_INPUTS:,} numbers; wrap it in a function, with --env my.py:make"
            )
        ages = [f"_ago{age}" if age else "" for age in reversed(range(frames))]
        shape = observations.shape if isinstance(observations, spaces.Box | spaces.MultiBinary) else ()
        return cls(
            env=env,
            inputs=tuple(f"observation{index}{age}" for age in ages for index in range(size)),
            made_with=settings,
            shape=shape if len(shape) > 1 else (),
            **_action_fields(env, actions),
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if math.prod(self.observation_shape) != len(self.inputs):
            raise ValueError("its frames and shape do not fit its inputs")
        if (box := self.bounds) and {len(box.low), len(box.high), math.prod(box.shape)} != {self.actions}:
            raise ValueError("its bounds do not fit its actions")
        return self

    @property
    def action_space(self) -> ActionSpace:
        return self.bounds.space if self.bounds else Discrete(self.actions, self.first_action)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        frames = self.made_with.frames
        one = self.shape or (len(self.inputs) // frames,)
        return one if frames == 1 else (frames, *one)

    @property
    def rule_changes(self) -> dict[str, Any]:
        return self.made_with.rule_changes

    def settings(self) -> dict[str, Any]:
        return self.made_with.rule_changes | self.made_with.input_changes

    def input_settings(self) -> dict[str, Any]:
        return self.settings()  # a keyword may decide the spaces


def _flat_size(space: spaces.Space) -> int:
    try:
        return spaces.flatdim(space) if space.is_np_flattenable else 0
    except NotImplementedError:
        return 0


def _action_fields(env: str, space: spaces.Space) -> dict[str, Any]:
    if 0 < _flat_size(space) <= MAX_ACTIONS:
        if isinstance(space, spaces.Discrete):
            return {"actions": int(space.n), "first_action": int(space.start)}
        if isinstance(space, spaces.Box) and space.dtype in (np.float32, np.float64):
            return {"actions": space.low.size, "bounds": ActionBounds.of(space)}
    raise InputError(
        f"{env} has the actions {' '.join(str(space).split())[:80]}; the learners need a Discrete space or a "
        f"Box of floats, of at most {MAX_ACTIONS:,}, so wrap it in a function, with --env my.py:make"
    )
