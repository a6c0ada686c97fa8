"""The game as a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ai.learners.arena import Mirror, Transition
from ai.memory import check_memory
from ai.plugins import Plugin
from ai.policies.base import Programs
from ai.policies.network import Network
from ai.tasks.base import Batch, Task
from ai.tasks.crossy import rollouts
from ai.tasks.crossy.drills import Drills
from ai.tasks.model import Interface
from crossy import Action, End, Game, Rules, features, observation
from crossy.rules import ACTION_NAMES, END_NAMES, KIND_NAMES
from crossy.state import LANE, PLAYER, lane_ring, pack_rules
from crossy.vector import rows_in_reach

_LOGGED_STEPS = 200_000  # held at once for a user's reward
_END_NAMES = np.array(["", *END_NAMES[1:]])


@dataclass(frozen=True)
class GameTask(Task):
    end_names = END_NAMES
    action_names = ACTION_NAMES
    lane_names = KIND_NAMES

    @classmethod
    def of(cls, rules: Rules, inputs: Sequence[str], reward: Plugin | None = None) -> "GameTask":
        return cls(Interface(inputs=features.select(inputs), rules=rules), reward)

    @property
    def rules(self) -> Rules:
        assert self.interface.rules is not None
        return self.interface.rules

    @property
    def step_limit(self) -> int:
        return self.rules.step_limit

    @property
    def mirror(self) -> Mirror | None:
        inputs = self.interface.inputs
        images = [features.mirror_image(name) for name in inputs]
        if not {name for name, _ in images} <= set(inputs):
            return None
        actions = [Action.UP, Action.DOWN, Action.RIGHT, Action.LEFT, Action.WAIT]
        order, signs = [inputs.index(name) for name, _ in images], [sign for _, sign in images]
        return Mirror(np.array(order), np.array(signs, np.float32), np.array(actions))

    @property
    def perception(self) -> tuple[np.ndarray, int, np.ndarray]:
        """What every rollout kernel takes first: the rules, the sight and the columns."""
        return pack_rules(self.rules), observation.sight(self.interface.inputs), self.interface.columns

    def warm_up(self) -> None:
        nobody = Programs.pack([Network.from_layers([np.zeros((1, len(Action)))])])
        replace(self, reward=None).run(nobody, np.zeros(1), np.zeros(1))

    def game(self, seed: int) -> Game:
        return Game(self.rules, seed)

    def batch(self, count: int, maps: range) -> Batch:
        return GameBatch(self, count, maps)

    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        episodes = np.zeros(len(maps), self.episode_type)
        packed = (programs.code, programs.weights, programs.code_starts, programs.weight_starts)
        scratch = (
            np.zeros(1, PLAYER),
            lane_ring(self.step_limit + rows_in_reach(self.rules)),
            np.empty(observation.SIZE, np.float32),
            np.empty(max(programs.slots, len(self.interface.inputs)), np.float32),
        )
        chunk = max(_LOGGED_STEPS // self.step_limit, 1) if self.reward else len(maps)
        room = chunk * self.step_limit if self.reward else 0
        log = (np.empty(room, PLAYER), np.empty(room))
        players, maps = np.array(players, np.int64), np.array(maps, np.int64)
        for start in range(0, len(maps), chunk):
            part = slice(start, start + chunk)
            played = episodes[part]
            rollouts.play_episodes(*self.perception, packed, players[part], maps[part], scratch, played, log)
            if self.reward:
                ends = np.cumsum(played["steps"])
                rewards = self.own_rewards(log[0][: ends[-1]], log[1][: ends[-1]])
                played["reward"] = np.add.reduceat(rewards, ends - played["steps"])
        return episodes

    def own_rewards(self, players: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """The user's reward, from the players' records after some steps and the game's own reward."""
        ends = players["end"]
        return self.reshaped(
            reward=rewards,
            terminated=(ends != End.NONE) & (ends != End.LIMIT),
            truncated=ends == End.LIMIT,
            end=_END_NAMES[ends],
            score=players["furthest"],
            **{
                name: players[name] for name in ("action", "advanced", "blocked", "row", "x", "ticks", "idle")
            },
        )


class GameBatch(Batch):
    transient = ("_lanes", "_arguments")
    task: GameTask

    def __init__(self, task: GameTask, count: int, maps: range) -> None:
        check_memory(2 * count * rows_in_reach(task.rules) * LANE.itemsize, f"{count:,} games", "envs")
        super().__init__(task, count, maps)
        self.players = np.zeros(count, PLAYER)
        self._lanes = lane_ring(rows_in_reach(task.rules), count)
        self.drills: Drills | None = None
        self._arguments = self._bound()
        rollouts.start_games(*self._arguments, np.arange(count), self.next_maps(count), self.observations)
        self._advance(np.zeros(0, np.int64))  # compiles, before any clock runs

    def step(self, actions: np.ndarray) -> Transition:
        count, actions = len(self.players), np.array(actions, np.int64)
        if actions.shape != (count,) or actions.view(np.uint64).max() >= len(Action):
            raise ValueError(f"expected {count} actions from 0 to {len(Action) - 1}")
        self.observations = np.empty_like(self.observations)
        if self.drills:
            self.drills.before_step(self.players)
        rewards, ends = self._advance(actions)
        if self.task.reward:
            own = self.task.own_rewards(self.players, rewards)
            self.playing["reward"] += own - rewards
            rewards = own
        self.steps += count
        truncated = ends == End.LIMIT.value
        last = self.observations[truncated]
        if len(ended := ends.nonzero()[0]):
            self._start_again(ended, ends[ended])
        return Transition(rewards, (ends > 0) ^ truncated, truncated, last)

    def drill(self, share: float, again: float = 0.0) -> None:
        if count := int(share * len(self.players)):
            self.drills = Drills(len(self.players), count, again, self.task.step_limit, seed=self.maps[0])
            nobody = np.zeros(0, np.int64)  # compiles, before any clock runs
            rollouts.place_games(*self._arguments, nobody, self.players[:0], self.observations)

    def _start_again(self, ended: np.ndarray, ends: np.ndarray) -> None:
        whole = ended.searchsorted(self.drills.first) if self.drills else len(ended)  # drills are not logged
        # As bytes, since NumPy copies records field by field.
        raw = self.playing.view(np.uint8).reshape(len(self.players), -1)
        self.finished.append(raw[ended[:whole]])
        raw[ended] = 0
        if self.drills:
            self.drills.after_endings(ended, ends)
            if self.drills.deaths:
                moments = self.drills.draw(len(ended) - int(whole))
                rollouts.place_games(*self._arguments, ended[whole:], moments, self.observations)
                ended = ended[:whole]
        rollouts.start_games(*self._arguments, ended, self.next_maps(len(ended)), self.observations)

    def resumed(self) -> None:
        self._arguments = self._bound()
        rollouts.rebuild_maps(self._arguments[0], self.players, self._lanes, np.zeros(1, PLAYER))

    def _advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards, ends = np.empty(len(actions)), np.empty(len(actions), np.int64)
        rollouts.step_games(*self._arguments, actions, self.playing, rewards, ends, self.observations)
        return rewards, ends

    def _bound(self) -> tuple[np.ndarray, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What every kernel for a batch takes first."""
        return *self.task.perception, self.players, self._lanes, np.empty(observation.SIZE, np.float32)
