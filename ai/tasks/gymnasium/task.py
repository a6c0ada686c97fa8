"""Any Gymnasium environment as a task. A map is a seed for `reset`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ai.learners.arena import Series
from ai.learners.base import Algorithm
from ai.memory import check_memory
from ai.parallel.pool import Pool
from ai.plugins import Plugin
from ai.policies.actions import Discrete
from ai.policies.agent import Agent
from ai.policies.base import Policy, Programs
from ai.tasks.base import EPISODE_FIELDS, Task, TaskSettings
from ai.tasks.batch import Batch
from ai.tasks.gymnasium.batch import GymBatch
from ai.tasks.gymnasium.episode import END_NAMES, TERMINATED, TRUNCATED, Episode, step_all
from ai.tasks.gymnasium.habits import Habits, probe
from ai.tasks.gymnasium.interface import GymInterface
from ai.tasks.gymnasium.isolation import OwnGlobalGenerators, TakingTurns, undisturbed
from ai.tasks.gymnasium.making import EnvMaker, close_env, warn_once
from ai.tasks.gymnasium.options import STEP_CAP, EnvOptions
from ai.tasks.gymnasium.players import Chooser, chooser, programs_chooser
from ai.tasks.gymnasium.seeds import env_seed, own_rng
from ai.tasks.gymnasium.series import GymSeries
from ai.tasks.interface import Interface
from ai.tasks.model import Model
from crossy.errors import InputError

_SIDE_BY_SIDE = 32  # at most; the instances of a job share each call of the policies
_EPISODES_AN_INSTANCE = 4  # at least, so that making it pays


class GymSettings(EnvOptions, TaskSettings):
    """The settings that belong to a Gymnasium environment as a task."""

    @property
    def options(self) -> EnvOptions:
        """Those that a model remembers."""
        return EnvOptions.parse({name: getattr(self, name) for name in EnvOptions.model_fields})


@dataclass(frozen=True)
class GymTask(Task):
    maker: EnvMaker
    settings: GymSettings
    time_limit: int | None  # the environment's own
    habits: Habits = Habits()

    Settings: ClassVar[type[GymSettings]] = GymSettings
    sections = ("env_kwargs",)
    score_neutral: ClassVar[tuple[str, ...]] = ("frames",)
    end_names: ClassVar[tuple[str, ...]] = END_NAMES
    limit_end = TRUNCATED

    # Making one

    @classmethod
    def claims(cls, env: str, settings: Mapping[str, Any]) -> bool:
        return True

    @classmethod
    def defaults(cls, algo: str, algorithm: type[Algorithm]) -> dict[str, Any]:
        return {"eval.maps": 40} | algorithm.gym_defaults

    @classmethod
    def build(cls, env: str, settings: GymSettings, reward: Plugin | None = None) -> "GymTask":
        maker = EnvMaker.of(env, settings.env_kwargs)
        sample = sample_of(maker)
        if time_limit := cls.time_limit_of(sample):  # the cap then changes no rule
            settings = settings.model_copy(update={"step_cap": STEP_CAP})
        interface = cls.interface_to(sample, env, settings)
        task = cls(interface, reward, maker, settings, time_limit)
        if maker not in _probed:
            with undisturbed():
                _probed[maker] = probe(
                    lambda habits: replace(task, habits=habits).open(), interface.action_space
                )
        if cost := _probed[maker].cost:
            warn_once(f"{env} {cost}")
        return replace(task, habits=_probed[maker])

    @classmethod
    def of(cls, env: str, **settings: Any) -> "GymTask":
        return cls.build(env, cls.Settings.parse(settings))

    @classmethod
    def interface_to(cls, sample: gymnasium.Env, env: str, settings: Any) -> Interface:
        return GymInterface.of(env, settings.options, sample.observation_space, sample.action_space)

    @classmethod
    def time_limit_of(cls, sample: gymnasium.Env) -> int | None:
        limits = []
        while isinstance(sample, gymnasium.Wrapper):
            if isinstance(sample, gymnasium.wrappers.TimeLimit):
                limits.append(sample._max_episode_steps)  # `spec` has it only for a registered environment
            sample = sample.env
        return min(limits, default=None)

    # What it is

    @property
    def step_limit(self) -> int:
        return self.time_limit or self.settings.step_cap

    @cached_property
    def episode_type(self) -> np.dtype:
        return np.dtype((np.record, np.dtype(self.episode_fields, align=True)))

    @property
    def episode_fields(self) -> list[tuple[Any, ...]]:
        """The mean and variance of each input are filled in where whole episodes are played."""
        space, inputs = self.interface.action_space, (len(self.interface.inputs),)
        return [
            *EPISODE_FIELDS,
            ("actions", "i4", (space.size if isinstance(space, Discrete) else 0,)),
            ("input_mean", "f4", inputs),
            ("input_variance", "f4", inputs),
        ]

    @property
    def max_environments(self) -> int | None:
        return 1 if self.habits.plays_alone else None

    @property
    def observation_names(self) -> Sequence[str]:
        return self.interface.inputs

    @property
    def renders(self) -> bool:
        return "rgb_array" in sample_of(self.maker).metadata.get("render_modes", ())

    def rule_settings(self) -> dict[str, Any]:
        return self.settings.rule_changes

    def rng(self, seed: int) -> np.random.Generator:
        return own_rng(seed)

    # Single episodes

    def make_env(self, render_mode: str | None) -> gymnasium.Env:
        return self.maker(render_mode)

    def open(self, render_mode: str | None = None) -> Episode:
        """A new instance, to be reset and in the end closed."""
        name = self.maker.name
        make: Callable[[], gymnasium.Env] = partial(self.make_env, render_mode)
        if self.habits.uses_global_generators:
            make = partial(OwnGlobalGenerators, make)
        if self.habits.is_exclusive:
            make = partial(TakingTurns, make, name, (self.maker, render_mode), self.habits.follows_seed)
        return Episode(make(), name, self.settings.frames, self.step_limit)

    def open_many(self, count: int) -> list[Episode]:
        if count > 1 and self.habits.is_exclusive and not self.habits.follows_seed:
            raise InputError(
                f"{self.maker.name} can play only one episode at a time, and {count} are needed here; "
                "use a learner such as ppo or cmaes"
            )
        with ExitStack() as on_failure:
            episodes = [on_failure.enter_context(closing(self.open())) for _ in range(count)]
            on_failure.pop_all()
        return episodes

    def inputs_of(self, episodes: Sequence[Episode]) -> np.ndarray:
        return self.interface.read(np.array([episode.observation for episode in episodes]))

    def steps(self, episode: Episode, model: Model, seed: int) -> Iterator[Any]:
        """Play `seed` on an open instance. Yield None after its reset, and its action after each step."""
        choose, space, _ = chooser(model.policy, self.interface.action_space)
        episode.reset(env_seed(seed))
        yield None
        while not episode.end:
            actions = choose([episode], np.zeros(1, int), self.inputs_of([episode]))
            step_all([episode], space, actions)
            yield space.to_env(actions)[0]

    def trace(self, model: Model, seed: int) -> Iterator[dict[str, Any]]:
        seen: dict[str, Any] = {}
        with closing(self.open()) as episode:
            for action in self.steps(episode, model, seed):
                if action is not None:
                    yield {"step": len(episode.actions)} | self.outcome(episode, action) | seen
                seen = self.perceived(model, self.observation_names, episode.observation)

    def outcome(self, episode: Episode, action: Any) -> dict[str, Any]:
        """The part of a trace's row that tells of the step just played."""
        parts = {f"action{index}": part for index, part in enumerate(np.ravel(action))}
        after = {"reward": episode.rewards[-1], "end": END_NAMES[episode.end] if episode.end else ""}
        return (parts if np.ndim(action) else {"action": action.item()}) | after

    # Many episodes

    def batch(self, count: int, maps: range, pool: Pool | None = None) -> Batch:
        return GymBatch(self, count, maps, pool)

    def series(self, maps: np.ndarray) -> Series:
        each = maps.shape[1]
        queues = [iter(range(first, first + each)) for first in range(0, maps.size, each)]
        return GymSeries(self, maps, queues, self.interface.action_space)

    def play(self, policies: Sequence[Policy], maps: np.ndarray, pool: Pool | None = None) -> np.ndarray:
        grid = np.broadcast_to(maps, (len(policies), np.shape(maps)[-1]))
        check_memory(2 * grid.size * self.episode_type.itemsize, f"{grid.size:,} episodes' records", "maps")
        stays_here = self.habits.plays_alone or isinstance(policies[0], Agent)
        pool = Pool(1) if pool is None or stays_here else pool
        if self.habits.follows_seed:
            episodes = super().play(policies, maps, pool)
        else:  # each policy meets the same history: a new instance, and then the maps in order
            episodes = np.stack(pool.map(self.run_player, list(zip(policies, grid, strict=True))))
        self.warn_of_cuts(episodes)
        return episodes

    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        return self._run(programs_chooser(programs, players, self.interface.action_space), maps)

    def run_player(self, player: Policy, maps: np.ndarray) -> np.ndarray:
        return self._run(chooser(player, self.interface.action_space), maps)

    def _run(self, player: Chooser, maps: np.ndarray) -> np.ndarray:
        count = min(-(-len(maps) // _EPISODES_AN_INSTANCE), _SIDE_BY_SIDE)
        if player.has_memory or self.habits.is_exclusive or not self.habits.follows_seed:
            count = 1
        with closing(GymSeries(self, maps, [iter(range(len(maps)))] * count, player.space)) as series:
            while series.under_way:
                series.step(player.choose(series.under_way, series.numbers, series.observations))
        return series.episodes

    # Recording them

    def write_record(self, record: Any, episode: Episode) -> None:
        """Fill in a record of `episode_type` for an episode that has ended."""
        steps = len(episode.actions)
        record["map"], record["end"] = episode.seed, episode.end
        record["steps"] = record["time"] = steps
        record["score"] = record["reward"] = sum(episode.rewards)
        if self.reward:
            ends = np.append(np.zeros(steps - 1), episode.end)
            record["reward"] = self.own_rewards(episode.rewards, np.array(episode.actions), ends).sum()
        if counted := len(record["actions"]):
            record["actions"] = np.bincount(episode.actions, minlength=counted)

    def own_rewards(self, rewards: Sequence[float], actions: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The rewards to learn from: the user's, if there is such a function."""
        if self.reward is None:
            return np.array(rewards, float)
        return self.reshaped(
            reward=np.array(rewards, float),
            terminated=ends == TERMINATED,
            truncated=ends == TRUNCATED,
            action=self.interface.action_space.to_env(actions),
        )

    def warn_of_cuts(self, records: np.ndarray) -> None:
        if self.time_limit is None and (records["steps"] >= self.step_limit).any():
            warn_once(
                f"an episode of {self.maker.name} was cut after {self.step_limit:,} steps, as it has no time "
                "limit of its own; choose another cap with --set step_cap=N"
            )


_probed: dict[EnvMaker, Habits] = {}


@lru_cache(maxsize=16)
def sample_of(maker: EnvMaker) -> gymnasium.Env:
    """A closed instance, to read its spaces and wrappers from."""
    with undisturbed():
        env = OwnGlobalGenerators(maker).env  # so that spaces which it draws at random are always the same
        close_env(env, maker.name)
    return env
