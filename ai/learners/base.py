"""What a learner is. `ai.learners.arena` has what it is given to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ai.learners.arena import Mirror
from ai.policies.base import Policy
from ai.policies.network import Network
from crossy.errors import InputError
from crossy.schema import Schema

MAX_PARAMETERS = 10_000_000
Hidden = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Settings(Schema):
    """A learner's settings: typed fields, each with a line of help below it."""


class Algorithm(ABC):
    """What `--algo` names: a learner, or a strategy that is made into one."""

    Settings: ClassVar[Any] = Settings
    transient: ClassVar[tuple[str, ...]] = ()  # attributes that checkpoints leave out
    # Defaults, by the names that --set takes: on the game (for a user's own learner), and elsewhere.
    game_defaults: ClassVar[dict[str, Any]] = {"steps": 10_000_000}
    gym_defaults: ClassVar[dict[str, Any]] = {"steps": 500_000}
    continuous: ClassVar[bool] = True  # whether it can learn continuous actions

    @classmethod
    @abstractmethod
    def build(cls, settings: Any, arena: Any, rng: np.random.Generator) -> "Learner": ...

    @classmethod
    def defaults_from(cls, policy: Policy, mirror: Mirror | None) -> dict[str, Any]:
        """The defaults of a run that starts from `policy`. Those that name no setting are ignored."""
        shape = {
            "activation": getattr(policy, "activation", "relu"),
            "symmetric": _is_symmetric(policy, mirror),
        }
        return shape | ({"hidden": policy.hidden} if isinstance(policy, Network) else {})

    def start_from(self, policy: Policy) -> None:
        """Take a saved policy's weights, before the first iteration."""
        raise InputError(f"{type(self).__name__} cannot start from a model; leave out --init")


class Learner(Algorithm):
    """Keep all that changes in attributes, as arrays and numbers, and draw all chance from `rng`."""

    transient: ClassVar[tuple[str, ...]] = ("arena",)

    def __init__(self, settings: Any, arena: Any, rng: np.random.Generator) -> None:
        self.settings, self.arena, self.rng = settings, arena, rng

    @classmethod
    def build(cls, settings: Any, arena: Any, rng: np.random.Generator) -> "Learner":
        return cls(settings, arena, rng)

    @abstractmethod
    def iterate(self, progress: float) -> Mapping[str, float] | None:
        """Play and learn a little, with `progress` of the budget spent. Return metrics for the log."""

    @abstractmethod
    def candidates(self) -> Sequence[Policy]:
        """The policies to validate."""

    def population(self) -> Sequence[Policy]:
        """The policies that played in the last iteration."""
        return self.candidates()

    def luckiest(self) -> Policy:
        """The policy that played the last iteration's best single episode."""
        return self.candidates()[0]


def _is_symmetric(policy: Policy, mirror: Mirror | None) -> bool:
    """Whether the policy treats every situation as it does its mirror image, up to rounding."""
    if mirror is None or not policy.compiles:
        return False
    inputs = np.random.default_rng(0).uniform(-1, 1, (64, policy.inputs)).astype(np.float32)
    values, images = policy.values(inputs), policy.values(inputs[:, mirror.inputs] * mirror.signs)
    return bool(abs(values - images[:, mirror.actions]).max() <= 1e-4 * abs(values).max())


def check_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise InputError(
            f"a network of {count:,} weights is over the limit of {MAX_PARAMETERS:,}; lower hidden"
        )


def same_shape(policy: Policy, hidden: Sequence[int], activation: str = "relu") -> Network:
    """`policy`, if it is a network that a learner with these layers can start from."""
    if not isinstance(policy, Network):
        raise InputError(
            f"this learner starts from networks, and the model is a {policy.kind}; use its own --algo"
        )
    if tuple(policy.hidden) != tuple(hidden) or (hidden and policy.activation != activation):
        raise InputError(
            f"the model has the {policy.activation} layers {list(policy.hidden)}, and the learner the "
            f"{activation} layers {list(hidden)}; leave out the settings that change them"
        )
    return policy
