"""One instance of an environment, and the episode that it is playing."""

import weakref
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from ai.errors import Diverged, RunError
from ai.plugins import failure
from ai.policies.actions import ActionSpace, Discrete
from ai.tasks.gymnasium.checks import BadValue, check_reset, check_step, flattener
from ai.tasks.gymnasium.making import close_env

END_NAMES = ("none", "terminated", "truncated")
TERMINATED, TRUNCATED = 1, 2


class Episode:
    """Whatever the environment does wrong becomes one line, with the step and the seed."""

    seed: int
    end: int  # indexes `END_NAMES`
    actions: list[Any]  # so far, as learners give them
    rewards: list[float]
    raw_observation: Any  # as the environment gave it
    observation: np.ndarray  # the last `frames` of them, flat

    def __init__(self, env: gymnasium.Env, name: str, frames: int, step_limit: int) -> None:
        self.env, self.name, self.frames, self.step_limit = env, name, frames, step_limit
        self.close = weakref.finalize(self, close_env, env, name)  # also if it is dropped unclosed
        self._flatten = flattener(env.observation_space)

    def reset(self, seed: int) -> None:
        self.seed, self.end, self.actions, self.rewards = seed, 0, [], []
        try:
            self.raw_observation = check_reset(self.env.reset(seed=seed))
            flat = self._flatten(self.raw_observation)
        except (Exception, SystemExit) as error:
            raise self._failed(error, f"at reset(seed={seed}), step 0") from error
        self.observation = flat if self.frames == 1 else np.tile(flat, self.frames)

    def step(self, action: Any, env_action: Any) -> None:
        """`env_action` is `action` as the environment takes it."""
        self.actions.append(action)
        try:
            self.raw_observation, reward, terminated, truncated = check_step(self.env.step(env_action))
            flat = self._flatten(self.raw_observation)
        except (Exception, SystemExit) as error:
            raise self._failed(error, f"at step {len(self.actions)} after reset(seed={self.seed})") from error
        self.observation = flat if self.frames == 1 else np.concatenate([self.observation[len(flat) :], flat])
        self.rewards.append(reward)
        if terminated:
            self.end = TERMINATED
        elif truncated or len(self.actions) >= self.step_limit:
            self.end = TRUNCATED

    def _failed(self, error: BaseException, when: str) -> RunError:
        if isinstance(error, BadValue):
            return RunError(f"{self.name}, {when}, returned {error}")
        return RunError(f"{self.name} failed {when}: {failure(error)}")


def step_all(episodes: Sequence[Episode], space: ActionSpace, actions: np.ndarray) -> None:
    """Play one action, as learners give them, in each episode."""
    for_env: Any = space.to_env(actions)
    if isinstance(space, Discrete):
        for_env = for_env.tolist()
    elif not np.isfinite(for_env).all():
        raise Diverged("the learner diverged: an action is not finite; lower its step size")
    elif not space.shape:
        for_env = map(np.asarray, for_env)
    for episode, action, env_action in zip(episodes, actions.tolist(), for_env, strict=True):
        episode.step(action, env_action)


def close_all(episodes: Sequence[Episode]) -> None:
    for episode in episodes:
        episode.close()
