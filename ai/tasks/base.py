"""A task: something to play. There are two, the game and any Gymnasium environment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from ai.errors import RunError
from ai.learners.arena import Mirror, Transition
from ai.parallel.pool import Pool
from ai.plugins import Plugin
from ai.policies.base import Policy, Programs
from ai.policies.fixed import Script, Scripted
from ai.policies.network import Network
from ai.tasks.model import Interface
from crossy import Game, Kind
from crossy.state import record

_POLICIES_A_JOB, _EPISODES_A_JOB = 128, 2048  # at most


@cache
def episode_type(actions: int) -> np.dtype:
    """The figures of one episode."""
    return record(
        ("map", "i8"),
        ("score", "f8"),  # on the game, the furthest row; elsewhere, the environment's return
        ("reward", "f8"),  # the return, under a user's reward if there is one
        ("time", "f8"),  # on the game, seconds; elsewhere, steps
        ("waiting", "f8"),  # seconds spent on the action wait
        ("steps", "i4"),
        ("end", "i4"),  # indexes `Task.end_names`
        ("end_lane", "i4"),  # the `Kind` of the lane that it ended on
        ("lanes", "i4", (len(Kind),)),  # rows crossed, by `Kind`
        ("actions", "i4", (actions,)),  # how often each was played
    )


@lru_cache(maxsize=16)
def _share_out(shape: tuple[int, int], workers: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (policy, map) cells of each job: as on a chessboard, to even out strong policies and easy maps."""
    columns, rows = np.indices(shape[::-1]).reshape(2, -1)  # map by map, so that each is generated once
    jobs = (rows + columns) % (workers * -(-len(rows) // (_EPISODES_A_JOB * workers)))
    return [(rows[jobs == job], columns[jobs == job]) for job in np.unique(jobs)]


class Batch(ABC):
    """Environments that collect the episodes that they finish."""

    transient: tuple[str, ...] = ("task",)

    def __init__(self, task: "Task", count: int, maps: range) -> None:
        self.task = task
        self.maps = (maps.start, len(maps))
        self.started = self.steps = 0
        self.playing = np.zeros(count, task.episode_type)
        self.finished: list[np.ndarray] = []
        self.observations = np.zeros((count, len(task.interface.inputs)), np.float32)

    @abstractmethod
    def step(self, actions: np.ndarray) -> Transition: ...

    def drill(self, share: float, again: float = 0.0) -> None:  # noqa: B027
        """Let this share replay the moments before recent deaths, if the task can."""

    def next_maps(self, count: int) -> np.ndarray:
        first, size = self.maps
        self.started += count
        return first + np.arange(self.started - count, self.started) % size

    def resumed(self) -> None:  # noqa: B027
        """Rebuild what a checkpoint leaves out, after the rest has been restored."""


@dataclass(frozen=True)
class Task(ABC):
    """It holds no state, and travels to workers with each job."""

    interface: Interface
    reward: Plugin | None  # replaces the reward, never the score

    @property
    @abstractmethod
    def end_names(self) -> tuple[str, ...]:
        """What `end` means in an episode's figures; 0 is no ending."""

    @property
    @abstractmethod
    def action_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def step_limit(self) -> int: ...

    @abstractmethod
    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        """Play program `players[i]` on `maps[i]`, in this process, and return each episode's figures."""

    @abstractmethod
    def batch(self, count: int, maps: range) -> Batch:
        """Environments to step together, which take their maps from `maps`."""

    @property
    def lane_names(self) -> tuple[str, ...]:
        return ()

    @property
    def mirror(self) -> Mirror | None:
        return None

    @property
    def episode_type(self) -> np.dtype:
        return episode_type(self.interface.actions)

    def warm_up(self) -> None:
        """Compile what playing needs, so that no budget pays for it and no worker does it again."""
        Network.from_layers([np.zeros((1, 1))]).values(np.zeros((1, 0)))

    def game(self, seed: int) -> Game | None:
        """The game on map `seed`, if this task is the game."""
        return None

    def play(self, policies: Sequence[Policy], maps: np.ndarray, pool: Pool | None = None) -> np.ndarray:
        """The (policies, maps) figures of every policy on `maps`: one list, or one for each policy."""
        pool = pool or Pool(1)
        grid = np.broadcast_to(maps, (len(policies), np.shape(maps)[-1]))
        if isinstance(policies[0], Scripted):
            parts = np.array_split(grid[0], min(grid.size, max(4 * pool.size, grid.size // 256)))
            return np.concatenate(pool.map(self._run_scripted, [(policies[0], part) for part in parts]))[None]
        shares, jobs = [], []
        for first in range(0, len(grid), _POLICIES_A_JOB):
            programs = Programs.pack(policies[first : first + _POLICIES_A_JOB])
            for rows, columns in _share_out(grid[first : first + _POLICIES_A_JOB].shape, pool.size):
                shares.append((first + rows, columns))
                jobs.append((programs, rows, grid[shares[-1]]))
        episodes = np.empty(grid.shape, self.episode_type)
        raw = episodes.view(f"V{episodes.itemsize}")  # NumPy would copy records field by field
        for share, result in zip(shares, pool.map(self.run, jobs), strict=True):
            raw[share] = result.view(raw.dtype)
        return episodes

    def _run_scripted(self, player: Scripted, maps: np.ndarray) -> np.ndarray:
        moves = (player.moves(seed, self.step_limit, self.game(seed)) for seed in maps.tolist())
        scripts = Programs.pack([Script(0, player.actions, actions) for actions in moves])
        return self.run(scripts, np.arange(len(maps)), maps)

    def reshaped(self, **steps: np.ndarray) -> np.ndarray:
        """The user's reward for each of some steps."""
        assert self.reward is not None
        count = len(steps["reward"])
        try:
            table = np.rec.fromarrays(list(steps.values()), names=list(steps))  # type: ignore[call-overload]
            rewards = self.reward.load()(table)
            rewards = np.broadcast_to(np.asarray(rewards, float), count)
        except Exception as error:
            raise RunError(
                f"the reward {self.reward.name} failed with {type(error).__name__}: {error}; "
                f"it takes steps with the fields {', '.join(steps)}, and returns a number for each"
            ) from error
        if not np.isfinite(rewards).all():
            raise RunError(f"the reward {self.reward.name} returned NaN or infinity; return finite numbers")
        return rewards
