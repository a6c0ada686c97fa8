"""What the gradient learners share: a network, its optimiser, input scaling, and the saved policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from ai.errors import Diverged
from ai.learners.arena import BatchArena, Environments, Transition
from ai.learners.base import Hidden, Learner, Positive, Settings, Share, same_shape
from ai.learners.parts.layout import mirror_images
from ai.learners.parts.mlp import Mlp, Moments
from ai.learners.parts.optimisers import Adam, Muon, clip
from ai.policies.base import Policy
from ai.policies.network import Network, split_layers

_MEMORY = 0.99  # for each step, of the tallies that estimate what a life earns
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


class Staked:
    """Charges for a termination no more than a life earns, or a beginner would learn to stand still."""

    def __init__(self, envs: Environments, most: float) -> None:
        self.envs, self.most = envs, most
        self.earned = self.terminations = 0.0

    @property
    def observations(self) -> np.ndarray:
        return self.envs.observations

    def step(self, actions: np.ndarray) -> Transition:
        step = self.envs.step(actions)
        self.earned = _MEMORY * self.earned + float(step.rewards.sum())
        self.terminations = _MEMORY * self.terminations + np.count_nonzero(step.terminated)
        cost = min(max(self.earned, 0) / max(self.terminations, 1), self.most)
        return step._replace(rewards=step.rewards - cost * step.terminated)


class GradientLearner(Learner):
    """The network's first outputs belong to the actions; `extra_outputs` follow."""

    gym_defaults = {"termination_cost": 0, "drills": 0, "gamma": 0.99, "shards": 1, "scale_inputs": True}
    transient = ("images", "signs")  # of each weight, if they are tied

    def __init__(
        self, settings: Any, arena: BatchArena, rng: np.random.Generator, extra_outputs: int
    ) -> None:
        super().__init__(settings, arena, rng)
        self.net = Mlp((arena.inputs, *settings.hidden, arena.actions + extra_outputs), rng)
        self.images: np.ndarray | None = None
        if settings.symmetric and arena.mirror is not None:
            outputs = np.append(arena.mirror.actions, arena.actions + np.arange(extra_outputs))
            own = np.arange(len(self.net.parameters))
            self.images, signs = mirror_images(own, self.net.sizes, arena.mirror._replace(actions=outputs))
            self.signs = signs.astype(np.float32)
            self.net.parameters = self.symmetrised(self.net.parameters) * np.float32(2**0.5)
        self.muons = [Muon(layer.shape) for layer in self.net.layers()[:-1] if settings.muon_lr]
        self.adam = Adam(self.net.layers()[-1].size if self.muons else len(self.net.parameters))
        self.moments = Moments(arena.inputs)
        self.shift, self.scale = np.zeros(arena.inputs, np.float32), np.ones(arena.inputs, np.float32)
        self.adapts_scaling = settings.scale_inputs

    def shard_sizes(self) -> list[int]:
        """How many environments each shard has. It does not depend on the cores."""
        shards = min(self.settings.shards, self.settings.envs)
        return [len(part) for part in np.array_split(range(self.settings.envs), shards)]

    def scaled(self, observations: np.ndarray) -> np.ndarray:
        return (observations - self.shift) / self.scale if self.moments.count else observations

    def note_observations(self, observations: Sequence[np.ndarray], progress: float) -> None:
        if self.adapts_scaling and progress < _SCALING_ENDS:
            self.moments.update(np.concatenate(observations))
            # Small inputs stay as they are: magnifying what a beginner sees swamps what comes later.
            mean = self.moments.mean.astype(np.float32)
            self.scale = self.moments.deviation.clip(1).astype(np.float32)
            self.shift = mean - mean.clip(-self.scale, self.scale)

    def descend(self, gradients: Sequence[np.ndarray], progress: float) -> float:
        """Take one step along the sum of the shards' gradients, and return its norm."""
        total = gradients[0]
        for gradient in gradients[1:]:
            total += gradient
        total = self.symmetrised(total)
        norm, adams = clip(total, self.settings.max_grad_norm), slice(-len(self.adam.first), None)
        self.adam.descend(self.net.parameters[adams], total[adams], self.rate(progress))
        if self.muons:
            rate = self.settings.muon_lr * (1 - progress)
            layers = list(
                zip(self.muons, self.net.layers(), split_layers(total, self.net.sizes), strict=False)
            )
            self.arena.parallel_map(lambda own: own[0].descend(*own[1:], rate), layers)
            self.net.parameters[:] = self.symmetrised(self.net.parameters)  # against rounding
        return norm

    def symmetrised(self, weights: np.ndarray) -> np.ndarray:
        """The mean of some weights, or their gradient, and the mirror image."""
        return weights if self.images is None else (weights.take(self.images) * self.signs + weights) * 0.5

    def environments(self, count: int) -> Environments:
        envs = self.arena.environments(count, self.settings.drills, self.settings.drill_again)
        return Staked(envs, self.settings.termination_cost) if self.settings.termination_cost else envs

    def rate(self, progress: float) -> float:
        return self.settings.lr * (1 - progress)

    def action_head(self, last: np.ndarray) -> np.ndarray:
        """The last layer of the saved policy, from that of the network."""
        return last[:, : self.arena.actions]

    def candidates(self) -> list[Policy]:
        if abs(self.net.parameters).max() > _LARGEST_WEIGHT:
            raise Diverged("the learner diverged: its weights have blown up; lower lr")
        layers = [layer.astype(np.float64) for layer in self.net.layers()]
        layers[0][:-1] /= self.scale[:, None]  # the scaling is folded into the first layer
        layers[0][-1] -= self.shift @ layers[0][:-1]
        return [Network.from_layers([*layers[:-1], self.action_head(layers[-1])])]

    def start_from(self, policy: Policy) -> None:
        for own, saved in zip(
            self.net.layers(), same_shape(policy, self.settings.hidden).layers(), strict=True
        ):
            own[:, : saved.shape[1]] = saved
        self.net.parameters = self.symmetrised(self.net.parameters)
        self.adapts_scaling = False  # the saved weights hold theirs
