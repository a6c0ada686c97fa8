"""Playing a rollout with a stochastic policy, and estimating advantages from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ai.learners.parts.shards import Shard
from ai.policies.actions import Distribution

Agent = Callable[[np.ndarray], tuple[Distribution, np.ndarray]]  # from observations to a policy and values


class Rollout(NamedTuple):
    """What a shard played. Each array starts with the axes (steps, environments)."""

    observations: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray  # of the actions
    rewards: np.ndarray
    dones: np.ndarray  # whether the step ended an episode, in either way
    values: np.ndarray
    next_values: np.ndarray  # of what the step led to; 0 after a termination


class RolloutBatch(NamedTuple):
    """What an update needs of a rollout, with a row for each step."""

    inputs: np.ndarray  # the observations, scaled
    actions: np.ndarray
    log_probs: np.ndarray  # of the actions, when they were played
    advantages: np.ndarray
    returns: np.ndarray

    def take(self, rows: np.ndarray) -> "RolloutBatch":
        return RolloutBatch(*(array.take(rows, axis=0) for array in self))


def play_rollout(agent: Agent, steps: int, shard: Shard) -> Rollout:
    envs = shard.envs
    observations = np.empty((steps, *envs.observations.shape), np.float32)
    log_probs, rewards, values, next_values = np.zeros((4, steps, shard.size), np.float32)
    dones, actions = np.empty((steps, shard.size), bool), []
    for step in range(steps):
        observations[step] = envs.observations
        policy, values[step] = agent(envs.observations)
        action, log_probs[step] = policy.sample(shard.rng)
        actions.append(action)
        rewards[step], terminated, truncated, final_observations = envs.step(action)
        dones[step] = terminated | truncated
        if len(final_observations):  # a truncated episode would have gone on, so its last state has a value
            next_values[step, truncated] = agent(final_observations)[1]
    following = np.vstack([values[1:], agent(envs.observations)[1]])
    next_values[~dones] = following[~dones]
    return Rollout(observations, np.array(actions), log_probs, rewards, dones, values, next_values)


def gae(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    dones: np.ndarray,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Generalised advantage estimates (Schulman et al. 2016), over (steps, environments).

    delta[t] = rewards[t] + gamma * next_values[t] - values[t]
    advantages[t] = delta[t] + gamma * lam * (1 - dones[t]) * advantages[t + 1]
    """
    advantages = rewards + gamma * next_values - values
    decay = (gamma * lam * ~dones).astype(advantages.dtype)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += decay[step] * advantages[step + 1]
    return advantages
