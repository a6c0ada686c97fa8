"""What a learner is, and what it is given to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import psutil
from pydantic import Field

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


class Transition(NamedTuple):
    """One step of a batch. An environment whose episode ended has already begun the next."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    last: np.ndarray  # the last observations of the truncated episodes, in order


class Environments(ABC):
    observations: np.ndarray  # (count, inputs), float32; a new array after each step

    @abstractmethod
    def step(self, actions: np.ndarray) -> Transition:
        """Play one action, counted from 0, in each environment."""

    def drill(self, share: float, again: float = 0.0) -> None:  # noqa: B027
        """Let this share replay the moments before recent deaths, if the task can. Call it in `__init__`."""


class Step(NamedTuple):
    """One step of a series, with a row for each player who took it. It tells no reward."""

    outcomes: np.ndarray  # the observations that the actions led to, also where an episode ended
    stays: np.ndarray | None  # who has not yet finished their last map; None for all


class Series(ABC):
    """Players who each play their maps in turn. Those who have finished leave, and cost nothing more."""

    playing: np.ndarray  # the numbers of those who are left, in order
    observations: np.ndarray  # (playing, inputs), float32; a new array after each step
    episodes: np.ndarray  # (players, maps), with the fields of `Arena.play`; whole once nobody is left

    @abstractmethod
    def step(self, actions: np.ndarray) -> Step:
        """Play one action for each player who is left. Whoever ends an episode begins their next map."""


class Mirror(NamedTuple):
    """A task's left-right symmetry: entry i of the mirror image is `signs[i] * entry[inputs[i]]`."""

    inputs: np.ndarray
    signs: np.ndarray
    actions: np.ndarray


class Arena(ABC):
    """A learner's view of its task. All that is played here, probes aside, counts against the budget."""

    inputs: int
    actions: int
    ends: tuple[str, ...]  # what an episode's `end` indexes
    mirror: Mirror | None

    @abstractmethod
    def new_maps(self, count: int) -> np.ndarray:
        """Training maps that no earlier call gave."""

    @abstractmethod
    def play(self, policies: Sequence[Policy], maps: np.ndarray) -> np.recarray:
        """Play whole episodes. The result is (policies, maps), with fields such as `reward` and `score`."""

    @abstractmethod
    def environments(self, count: int) -> Environments:
        """Environments to step together. Ask for them in `__init__`, and keep them in an attribute."""

    @abstractmethod
    def prepare_series(self, players: int) -> None:
        """Call it in `__init__` if `series` will be used: it checks the size, and compiles."""

    @abstractmethod
    def series(self, players: int, maps: np.ndarray) -> Series:
        """Players to step through `maps`, one list or one for each. Play it out within the iteration."""

    @abstractmethod
    def probe(self, policies: Sequence[Policy], maps: np.ndarray) -> np.ndarray:
        """The (policies, maps) scores, as figures for the log. They are free, so never learn from them."""

    @abstractmethod
    def together(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function` of each item, perhaps on several cores at once; the calls must not touch each other."""

    @abstractmethod
    def load(self, name: str) -> Any:
        """The user's function that the setting `fitness` names."""


class Algorithm(ABC):
    """What `--algo` names: a learner, or a strategy that is made into one."""

    Settings: ClassVar[Any] = Settings
    transient: ClassVar[tuple[str, ...]] = ()  # attributes that checkpoints leave out
    # Defaults, by the names that --set takes, on the game and on other environments.
    game_defaults: ClassVar[dict[str, Any]] = {"steps": 10_000_000}
    gym_defaults: ClassVar[dict[str, Any]] = {"steps": 500_000}

    @classmethod
    @abstractmethod
    def build(cls, settings: Any, arena: Arena, rng: np.random.Generator) -> "Learner": ...

    def start_from(self, policy: Policy) -> None:
        """Take a saved policy's weights, before the first iteration."""
        raise InputError(f"{type(self).__name__} cannot start from a model; leave out --init")


class Learner(Algorithm):
    """Keep all that changes in attributes, as arrays and numbers, and draw all chance from `rng`."""

    transient: ClassVar[tuple[str, ...]] = ("arena",)

    def __init__(self, settings: Any, arena: Arena, rng: np.random.Generator) -> None:
        self.settings, self.arena, self.rng = settings, arena, rng

    @classmethod
    def build(cls, settings: Any, arena: Arena, rng: np.random.Generator) -> "Learner":
        return cls(settings, arena, rng)

    @abstractmethod
    def iterate(self, progress: float) -> Mapping[str, float] | None:
        """Play and learn a little, with `progress` of the budget spent. Return figures for the log."""

    @abstractmethod
    def candidates(self) -> Sequence[Policy]:
        """The policies to validate."""

    def population(self) -> Sequence[Policy]:
        """The policies that played in the last iteration."""
        return self.candidates()

    def luckiest(self) -> Policy:
        """The policy that played the last iteration's best single episode."""
        return self.candidates()[0]


def check_memory(size: float, what: str, setting: str) -> None:
    """Refuse, before allocating them, `size` bytes that this machine does not have."""
    total = psutil.virtual_memory().total
    if size > 0.8 * total:
        raise InputError(
            f"{what} would take about {size / 1e9:,.1f} GB, "
            f"and this machine has {total / 1e9:.1f} GB; lower {setting}"
        )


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
