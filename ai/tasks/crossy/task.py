"""The game as a task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ai.learners.arena import Series
from ai.learners.base import Algorithm
from ai.parallel.pool import Pool
from ai.plugins import Plugin
from ai.policies.base import Policy, Programs
from ai.policies.network import Network
from ai.policies.scripted import Script
from ai.tasks.base import Task
from ai.tasks.batch import Batch
from ai.tasks.crossy import episodes as records
from ai.tasks.crossy import rollouts
from ai.tasks.crossy.batch import GameBatch
from ai.tasks.crossy.defaults import DEFAULTS
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.players import FIXED_POLICIES, moves, script
from ai.tasks.crossy.series import GameSeries, prepare_series
from ai.tasks.crossy.settings import GameSettings
from ai.tasks.model import Model
from crossy import ENV_ID, FEATURES, Action, End, Game, Rules, features, observation
from crossy.rules import ACTION_NAMES, END_NAMES
from crossy.state import PLAYER, lane_ring, pack_rules
from crossy.vector import rows_in_reach

_LOGGED_STEPS = 200_000  # held at once for a user's reward
_END_NAMES = np.array(["", *END_NAMES[1:]])


@dataclass(frozen=True)
class GameTask(Task):
    interface: GameInterface

    Settings = GameSettings
    sections = ("game",)
    end_names = END_NAMES
    limit_end = End.LIMIT.value
    fixed_players = tuple(FIXED_POLICIES)
    survival_name = "survival"
    pace_name = "rows a step"
    trial_share = 0.1
    is_compiled = True

    @classmethod
    def claims(cls, env: str, settings: Mapping[str, Any]) -> bool:
        return env in (ENV_ID, f"crossy:{ENV_ID}")

    @classmethod
    def own_name(cls, env: str) -> str:
        return ENV_ID

    @classmethod
    def defaults(cls, algo: str, algorithm: type[Algorithm]) -> dict[str, Any]:
        return DEFAULTS.get(algo, algorithm.game_defaults)

    @classmethod
    def build(cls, env: str, settings: GameSettings, reward: Plugin | None = None) -> "GameTask":
        return cls.of(settings.game, settings.inputs, reward)

    @classmethod
    def of(cls, rules: Rules, inputs: Sequence[str], reward: Plugin | None = None) -> "GameTask":
        return cls(GameInterface(inputs=features.select(inputs), rules=rules), reward)

    @classmethod
    def for_model(cls, model: Model, env: str, settings: GameSettings) -> tuple[Model, Task]:
        model.interface.check_fits(GameInterface(rules=settings.game))
        return model, cls(GameInterface(inputs=model.interface.inputs, rules=settings.game), None)

    @property
    def rules(self) -> Rules:
        return self.interface.rules

    @property
    def step_limit(self) -> int:
        return self.rules.step_limit

    @property
    def episode_type(self) -> np.dtype:
        return records.EPISODE

    @property
    def action_names(self) -> tuple[str, ...]:
        return ACTION_NAMES

    @property
    def perception(self) -> tuple[np.ndarray, int, np.ndarray]:
        """What every rollout kernel takes first: the sets of rules, the sight and the columns."""
        return pack_rules(self.rules), observation.sight(self.interface.inputs), self.interface.columns

    @property
    def rows_in_reach(self) -> int:
        """How many rows of its map a game must remember."""
        return rows_in_reach(self.rules)

    def game(self, seed: int) -> Game:
        return Game(self.rules, seed)

    def warm_up(self) -> None:
        nobody = Programs.pack([Network.from_layers([np.zeros((1, len(Action)))])])
        replace(self, reward=None).run(nobody, np.zeros(1), np.zeros(1))

    def batch(self, count: int, maps: range, pool: Pool | None = None) -> Batch:
        return GameBatch(self, count, maps)

    def series(self, maps: np.ndarray) -> Series:
        return GameSeries(self, maps)

    def prepare_series(self, players: int) -> None:
        prepare_series(self, players)

    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        episodes = np.zeros(len(maps), self.episode_type)
        packed = (programs.code, programs.weights, programs.code_starts, programs.weight_starts)
        scratch = (
            np.zeros(1, PLAYER),
            lane_ring(self.step_limit + self.rows_in_reach),
            rollouts.observation_buffer(),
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

    def run_player(self, player: Policy, maps: np.ndarray) -> np.ndarray:
        scripts = [Script(0, len(Action), script(player, self.game(seed))) for seed in maps.tolist()]
        return self.run(Programs.pack(scripts), np.arange(len(maps)), maps)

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

    def episode_metrics(self, episodes: np.ndarray) -> dict[str, float]:
        return super().episode_metrics(episodes) | records.lane_metrics(episodes)

    def episode_details(self, episode: Any) -> dict[str, Any]:
        return records.details(episode)

    def trace(self, model: Model, seed: int) -> Iterator[dict[str, Any]]:
        game = self.game(seed)
        for step, action in enumerate(moves(model, game), 1):
            player = game.player
            place = {"tick": int(player.tick), "row": int(player.row), "x_position": float(player.x)}
            seen = self.perceived(model, FEATURES, game.observe())
            reward, score, end = game.step(action)
            after = {"action": ACTION_NAMES[action], "score": score, "end": str(_END_NAMES[end])}
            terms = {f"reward_{name}": term for name, term in game.reward_terms().items()}
            yield {"step": step} | place | after | {"reward": round(reward, 9)} | terms | seen
