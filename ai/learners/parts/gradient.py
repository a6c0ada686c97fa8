"""What the gradient learners share: their settings, the parts that they are made of, and the saved policy."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import Field

from ai.errors import Diverged
from ai.learners.arena import BatchArena, Environments, Item
from ai.learners.base import Hidden, Learner, Positive, Settings, Share, same_shape
from ai.learners.parts.allocator import keep_freed_memory
from ai.learners.parts.mlp import Mlp
from ai.learners.parts.optimisers import Optimiser
from ai.learners.parts.scaling import InputScaling
from ai.learners.parts.shards import Shard, make_shards
from ai.learners.parts.termination import TerminationPenalty
from ai.learners.parts.tying import Tying
from ai.policies.base import Policy
from ai.policies.network import Network
from ai.storage.state import State

Metrics = dict[str, float]

_LARGEST_WEIGHT = 1e15  # behind dead units, weights can blow up while the gradient stays finite
_SCALING_ENDS = 0.2  # of the budget; after that the inputs keep their meaning


class GradientSettings(Settings):
    hidden: Hidden = (64, 64)
    """Sizes of the hidden ReLU layers."""
    envs: int = Field(1024, ge=1, le=65_536)
    """Environments stepped together."""
    shards: int = Field(2, ge=1, le=16)
    """Environments and batches are split into this many parts, which can run on separate cores."""
    lr: Positive = 0.002
    """Adam's starting rate, annealed to 0."""
    muon_lr: Share = 0.0
    """If above 0, Muon takes the hidden layers over from Adam, at this starting rate."""
    gamma: Share = 0.93
    """Discount for each step."""
    max_grad_norm: Positive = 0.5
    """Gradients are clipped to this norm."""
    termination_cost: float = Field(15.0, ge=0, le=1e6)
    """The most that is taken from the reward of a terminating step, to make up for a short horizon."""
    drills: float = Field(0.3, ge=0, le=0.95)
    """On the game, the share of environments that replay the moments before recent deaths."""
    drill_again: Share = 0.0
    """Chance that a death in a drill is drilled too, which moves the drills into the traps themselves."""
    symmetric: bool = True
    """Tie each weight to its left-right mirror image, where the task and the inputs have one."""
    scale_inputs: bool = False
    """Bring large observations down to about 1, by running moments; the model carries the scaling."""


def mean_metrics(rows: Sequence[Metrics]) -> Metrics:
    return {name: float(sum(row[name] for row in rows)) / len(rows) for name in rows[0]}


class GradientLearner(Learner):
    """A network, its optimiser and shards of environments. A subclass adds the update rule.

    The network's first outputs belong to the actions; `extra_outputs` follow.
    """

    gym_defaults = {"termination_cost": 0, "drills": 0, "gamma": 0.99, "shards": 1, "scale_inputs": True}

    settings: GradientSettings
    arena: BatchArena
    rng: State[np.random.Generator]
    net: State[Mlp]
    optimiser: State[Optimiser]
    input_scaling: State[InputScaling]
    shards: State[list[Shard]]

    def __init__(
        self, settings: GradientSettings, arena: BatchArena, rng: np.random.Generator, extra_outputs: int
    ) -> None:
        super().__init__(settings, arena, rng)
        keep_freed_memory()
        self.net = Mlp((arena.inputs, *settings.hidden, arena.actions + extra_outputs), rng)
        self.tying = Tying(self.net.sizes, arena.mirror if settings.symmetric else None)
        self.net.parameters = self.tying.initial(self.net.parameters)
        self.optimiser = Optimiser(
            self.net, self.tying, arena, settings.lr, settings.muon_lr, settings.max_grad_norm
        )
        self.input_scaling = InputScaling(arena.inputs, settings.scale_inputs)
        self.shards = make_shards(self._make_envs, settings.envs, settings.shards, rng)

    def gradient_step(
        self, gradient: Callable[[Item], tuple[np.ndarray, Metrics]], parts: Sequence[Item], progress: float
    ) -> Metrics:
        """One step on a minibatch, which comes in a part for each shard. The rate falls linearly to 0.

        `gradient` gives a part's share of the minibatch's gradient, and the part's metrics.
        """
        grads, metrics = zip(*self.arena.parallel_map(gradient, parts), strict=True)
        norm = self.optimiser.step(sum(grads[1:], grads[0]), lr_multiplier=1 - progress)
        return mean_metrics(metrics) | {"gradient_norm": norm, "lr": self.settings.lr * (1 - progress)}

    def update_input_scaling(self, observations: Sequence[np.ndarray], progress: float) -> None:
        if progress < _SCALING_ENDS:
            self.input_scaling.update(observations)

    def action_head(self, last: np.ndarray) -> np.ndarray:
        """The last layer of the saved policy, from that of the network."""
        return last[:, : self.arena.actions]

    def candidates(self) -> list[Policy]:
        if abs(self.net.parameters).max() > _LARGEST_WEIGHT:
            raise Diverged("the learner diverged: its weights have blown up; lower lr")
        layers = [layer.astype(np.float64) for layer in self.net.layers()]
        layers[0] = self.input_scaling.fold(layers[0])
        layers[-1] = self.action_head(layers[-1])
        return [Network.from_layers(layers)]

    def start_from(self, policy: Policy) -> None:
        saved_layers = same_shape(policy, self.settings.hidden).layers()
        for layer, saved in zip(self.net.layers(), saved_layers, strict=True):
            layer[:, : saved.shape[1]] = saved
        self.net.parameters = self.tying(self.net.parameters)
        self.input_scaling.adapts = False  # the saved weights hold theirs

    def _make_envs(self, count: int) -> Environments:
        settings = self.settings
        envs = self.arena.environments(count, settings.drills, settings.drill_again)
        return TerminationPenalty(envs, settings.termination_cost) if settings.termination_cost else envs
