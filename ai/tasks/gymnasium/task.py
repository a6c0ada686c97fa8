"""Any Gymnasium environment with discrete actions as a task. A map is a seed for `reset`."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from ai.errors import RunError
from ai.learners.arena import Series, Step, Transition
from ai.learners.base import Algorithm
from ai.parallel.pool import Pool
from ai.plugins import Plugin, failure, import_named
from ai.policies.base import Policy, Programs
from ai.policies.scripted import Random, Script
from ai.storage.state import State
from ai.tasks.base import EPISODE_FIELDS, Task, TaskSettings
from ai.tasks.batch import Batch
from ai.tasks.gymnasium.interface import GymInterface
from ai.tasks.interface import MAX_ACTIONS, Interface
from ai.tasks.model import Model
from crossy.errors import InputError

log = logging.getLogger("crossy")

MAX_INPUTS = 100_000
STEP_LIMIT = 10_000  # for an environment that registers no limit of its own
_TERMINATED, _TRUNCATED = 1, 2
_SIDE_BY_SIDE = 16  # environments that share a call of the policy


class GymSettings(TaskSettings):
    """The settings that belong to a Gymnasium environment as a task."""


@dataclass(frozen=True)
class GymTask(Task):
    spec: EnvSpec
    source: bytes | None = None  # of the file that registers it, if the user named one
    end_names = ("none", "terminated", "truncated")
    limit_end = _TRUNCATED
    Settings = GymSettings

    @classmethod
    def claims(cls, env: str, settings: Mapping[str, Any]) -> bool:
        return True

    @classmethod
    def defaults(cls, algo: str, algorithm: type[Algorithm]) -> dict[str, Any]:
        return {"eval.maps": 40} | algorithm.gym_defaults

    @classmethod
    def build(cls, env: str, settings: GymSettings, reward: Plugin | None = None) -> "GymTask":
        return cls.of(env, reward)

    @classmethod
    def of(cls, name: str, reward: Plugin | None = None) -> "GymTask":
        module, _, env_id = name.rpartition(":")
        source = Plugin.of(name).source
        if module:
            import_named(module, source)
        try:
            env = gymnasium.make(env_id)
        except Exception as error:
            raise InputError(f"cannot make the environment {name!r}: {failure(error)}") from error
        env.close()
        actions, seen = env.action_space, env.observation_space
        if not isinstance(actions, spaces.Discrete) or actions.n > MAX_ACTIONS:
            raise InputError(
                f"{name} has the actions {str(actions)[:80]}; the learners need a Discrete space "
                f"of at most {MAX_ACTIONS:,}, so choose another environment or wrap this one"
            )
        if not _flattens(seen):
            raise InputError(
                f"{name} has observations ({type(seen).__name__}) that do not flatten to a vector "
                f"of at most {MAX_INPUTS:,} numbers; choose another environment or wrap this one"
            )
        inputs = tuple(f"observation{index}" for index in range(spaces.flatdim(seen)))
        interface = GymInterface(
            env=name, inputs=inputs, actions=int(actions.n), first_action=int(actions.start)
        )
        assert env.unwrapped.spec is not None
        return cls(interface, reward, gymnasium.spec(env.unwrapped.spec.id), source)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source is None:
            return type(self), (self.interface, self.reward, self.spec)
        return _from_source, (self.interface, self.reward, self.spec.id, self.source)

    @property
    def episode_type(self) -> np.dtype:
        fields = [*EPISODE_FIELDS, ("actions", "i4", (self.interface.actions,))]
        return np.dtype((np.record, np.dtype(fields, align=True)))

    @property
    def step_limit(self) -> int:
        return self.spec.max_episode_steps or STEP_LIMIT

    def batch(self, count: int, maps: range, pool: Pool | None = None) -> Batch:
        return GymBatch(self, count, maps)

    def series(self, maps: np.ndarray) -> Series:
        return GymSeries(self, maps)

    def run_player(self, player: Policy, maps: np.ndarray) -> np.ndarray:
        assert isinstance(player, Random)
        scripts = [Script(0, player.actions, player.moves(seed, self.step_limit)) for seed in maps.tolist()]
        return self.run(Programs.pack(scripts), np.arange(len(maps)), maps)

    def trace(self, model: Model, seed: int) -> Iterator[dict[str, Any]]:
        env, first = Episode(self).reset(seed), self.interface.first_action
        script = model.policy.moves(seed, self.step_limit) if isinstance(model.policy, Random) else None
        while not env.end:
            seen = self.perceived(model, self.interface.inputs, env.observation)
            env.step(int(model.act(env.observation) - first if script is None else script[len(env.actions)]))
            after = {"step": len(env.actions), "action": env.actions[-1] + first, "reward": env.rewards[-1]}
            yield after | {"end": self.end_names[env.end] if env.end else ""} | seen

    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        episodes = np.zeros(len(maps), self.episode_type)
        envs = [Episode(self) for _ in range(min(_SIDE_BY_SIDE, np.bincount(players).max()))]
        for player in np.unique(players):
            own = np.flatnonzero(players == player)
            for start in range(0, len(own), len(envs)):
                group = list(zip(own[start:], envs, strict=False))
                self._play_side_by_side(
                    partial(programs.values, player), [env.reset(maps[i]) for i, env in group]
                )
                for index, env in group:
                    episodes[index] = env.figures()
        for env in envs:
            env.env.close()
        return episodes

    @staticmethod
    def _play_side_by_side(values: Callable[[np.ndarray, int], np.ndarray], playing: list["Episode"]) -> None:
        while playing:
            observations = np.array([env.observation for env in playing], np.float32)
            for env, action in zip(
                playing, values(observations, len(playing[0].actions)).argmax(1).tolist(), strict=True
            ):
                env.step(action)
            playing = [env for env in playing if not env.end]

    def own_rewards(self, rewards: Any, actions: Any, ends: np.ndarray) -> np.ndarray:
        """The rewards to learn from: the user's, if there is such a function."""
        if self.reward is None:
            return np.array(rewards, float)
        return self.reshaped(
            reward=np.array(rewards, float),
            terminated=ends == _TERMINATED,
            truncated=ends == _TRUNCATED,
            action=np.array(actions) + self.interface.first_action,
        )


def _from_source(interface: Interface, reward: Plugin | None, env_id: str, source: bytes) -> GymTask:
    """A worker must run the user's file before it can know the environment."""
    import_named(interface.env.rpartition(":")[0], source)
    return GymTask(interface, reward, gymnasium.spec(env_id), source)


def _flattens(space: spaces.Space) -> bool:
    try:
        return space.is_np_flattenable and 0 < spaces.flatdim(space) <= MAX_INPUTS
    except NotImplementedError:
        return False


class Episode:
    """One environment and what has happened in it since its reset."""

    def __init__(self, task: GymTask) -> None:
        self.task = task
        self.env = gymnasium.make(task.spec, max_episode_steps=task.step_limit, disable_env_checker=True)
        space = self.env.observation_space
        is_flat = isinstance(space, spaces.Box) and len(space.shape) == 1
        self._flatten: Callable[[Any], Any] = np.asarray if is_flat else partial(spaces.flatten, space)

    def reset(self, seed: int) -> "Episode":
        self.seed, self.end = int(seed), 0
        self.actions: list[int] = []
        self.rewards: list[float] = []
        try:
            self.observation = self._flatten(self.env.reset(seed=self.seed)[0])
            if self.observation.shape != (len(self.task.interface.inputs),):
                raise ValueError(f"an observation of shape {self.observation.shape} is not in its space")
        except Exception as error:
            raise self._failed(error) from error
        return self

    def step(self, action: int) -> None:
        try:
            seen, reward, terminated, truncated, _ = self.env.step(action + self.task.interface.first_action)
            self.observation = self._flatten(seen)
            self.rewards.append(float(reward))
        except Exception as error:
            raise self._failed(error) from error
        self.actions.append(action)
        self.end = _TERMINATED if terminated else _TRUNCATED if truncated else 0

    def figures(self) -> np.ndarray:
        steps = len(self.actions)
        ends = np.append(np.zeros(steps - 1), self.end)
        episode = np.zeros((), self.task.episode_type)
        episode["map"], episode["steps"], episode["time"], episode["end"] = self.seed, steps, steps, self.end
        episode["score"] = sum(self.rewards)
        episode["reward"] = self.task.own_rewards(self.rewards, self.actions, ends).sum()
        episode["actions"] = np.bincount(self.actions, minlength=self.task.interface.actions)
        return episode

    def _failed(self, error: Exception) -> RunError:
        return RunError(f"{self.task.interface.env} failed after reset(seed={self.seed}): {failure(error)}")


class GymBatch(Batch):
    """Its state is each environment's seed and actions, which a resumed run plays again."""

    paths: State[list[tuple[int, list[int]]]]

    def __init__(self, task: GymTask, count: int, maps: range) -> None:
        super().__init__(count, len(task.interface.inputs), maps)
        self.task = task
        self._envs = [Episode(task).reset(seed) for seed in self.next_maps(count)]
        self._observe()

    def step(self, actions: np.ndarray) -> Transition:
        for env, action in zip(self._envs, np.asarray(actions).tolist(), strict=True):
            env.step(action)
        self.steps += len(self._envs)
        ends = np.array([env.end for env in self._envs])
        rewards = self.task.own_rewards([env.rewards[-1] for env in self._envs], actions, ends)
        last = np.array([env.observation for env in self._envs if env.end == _TRUNCATED], np.float32)
        for env in self._envs:
            if env.end:
                self.finished.append(env.figures()[None].view(np.uint8)[None])
                env.reset(self.next_maps(1)[0])
        self._observe()
        return Transition(
            rewards, ends == _TERMINATED, ends == _TRUNCATED, last.reshape(-1, self.observations.shape[1])
        )

    def resumed(self) -> None:
        restarted = 0
        for env, (seed, actions), observation in zip(self._envs, self.paths, self.observations, strict=True):
            env.reset(seed)
            for action in actions:
                if not env.end:
                    env.step(action)
            if env.end or not np.array_equal(np.float32(env.observation), observation):
                env.reset(seed)
                restarted += 1
        if restarted:
            log.warning(
                "%s does not repeat itself from a seed, so its episodes restart", self.task.interface.env
            )
        self._observe()

    def _observe(self) -> None:
        self.observations = np.array([env.observation for env in self._envs], np.float32)
        self.paths = [(env.seed, env.actions) for env in self._envs]


class GymSeries:
    def __init__(self, task: GymTask, maps: np.ndarray) -> None:
        self.maps = maps
        self.episodes = np.zeros(maps.shape, task.episode_type)
        self.playing = np.arange(len(maps))
        self._finished = np.zeros(len(maps), np.int64)  # maps, for each player
        self._envs = [Episode(task).reset(seed) for seed in maps[:, 0]]
        self.observations = self._observe()

    def step(self, actions: np.ndarray) -> Step:
        for player, action in zip(self.playing.tolist(), np.asarray(actions).tolist(), strict=True):
            self._envs[player].step(action)
        outcomes = self._observe()
        for player in self.playing.tolist():
            if self._envs[player].end:
                self._move_on(player)
        stays = self._finished[self.playing] < self.maps.shape[1]
        self.playing = self.playing[stays]
        self.observations = self._observe()
        return Step(outcomes, None if stays.all() else stays)

    def _move_on(self, player: int) -> None:
        env = self._envs[player]
        self.episodes[player, self._finished[player]] = env.figures()
        self._finished[player] += 1
        if self._finished[player] < self.maps.shape[1]:
            env.reset(self.maps[player, self._finished[player]])
        else:
            env.env.close()

    def _observe(self) -> np.ndarray:
        seen = np.array([self._envs[player].observation for player in self.playing], np.float32)
        return seen.reshape(-1, len(self._envs[0].observation))
