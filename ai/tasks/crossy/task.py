"""The game as a task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ai.learners.arena import Series
from ai.learners.base import Algorithm
from ai.parallel.pool import Pool
from ai.plugins import Plugin
from ai.policies.agent import Agent
from ai.policies.base import Policy, Programs
from ai.policies.network import Network
from ai.policies.scripted import Script
from ai.tasks.base import Task
from ai.tasks.batch import Batch
from ai.tasks.crossy import episodes as records
from ai.tasks.crossy import rollouts, stepping
from ai.tasks.crossy.batch import GameBatch
from ai.tasks.crossy.defaults import DEFAULTS
from ai.tasks.crossy.drills import LENGTH
from ai.tasks.crossy.inputs import GRID, observation_type
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.players import FIXED_POLICIES, moves, observe, script
from ai.tasks.crossy.series import GameSeries, prepare_series
from ai.tasks.crossy.settings import GameSettings
from ai.tasks.crossy.trials import GameTrials
from ai.tasks.model import Model
from crossy import ENV_ID, Action, End, Game, InputError, Rules, observation
from crossy.rules import ACTION_NAMES, END_NAMES
from crossy.scenes import parse_scene
from crossy.schema import read_data
from crossy.state import PLAYER, RULES, lane_ring, pack_rules
from crossy.vector import rows_in_reach

_LOGGED_STEPS = 200_000  # held at once, for a user's reward or the episodes' endings
_END_NAMES = np.array(["", *END_NAMES[1:]])


class MixedRules(NamedTuple):
    name: str
    rules: Rules
    joins: float  # the share of the budget from which training maps take them


@dataclass(frozen=True)
class GameTask(Task):
    interface: GameInterface
    mix: tuple[MixedRules, ...] = ()  # if there is one, the interface has the first rules
    scene: Any = None  # that every episode starts from
    records_endings: bool = False

    Settings = GameSettings
    sections = ("game",)
    replaces = dict.fromkeys(("game.preset", "mix"), ("game", "mix"))
    score_neutral = ("inputs", "game.reward_*")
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
        return cls._under(settings, GameInterface.reading(settings.inputs_with_code, settings.game), reward)

    @classmethod
    def of(cls, rules: Rules, inputs: Sequence[str], reward: Plugin | None = None) -> "GameTask":
        return cls(GameInterface.reading(inputs, rules), reward)

    @classmethod
    def for_model(cls, model: Model, env: str, settings: GameSettings) -> tuple[Model, Task]:
        interface = model.interface
        if isinstance(model.policy, Agent):  # `inputs=grid` shows it the grid
            asked = GameInterface.reading(settings.inputs, settings.game)
            keeps = isinstance(interface, GameInterface) and "inputs" not in settings.model_fields_set
            model = model.fitted(interface := (interface if keeps else asked).whole())
        elif model.policy.fits_any_task and not isinstance(interface, GameInterface):
            model = model.fitted(interface := GameInterface(rules=settings.game).whole())
        if not isinstance(interface, GameInterface):
            raise InputError(
                f"the model was trained on {interface.env}, not on {env}; use --env {interface.env}"
            )
        return model, cls._under(settings, interface, None)

    @classmethod
    def _under(cls, settings: GameSettings, interface: GameInterface, reward: Plugin | None) -> "GameTask":
        rule_sets = settings.rule_sets
        mix = tuple(MixedRules(entry.name, rule_sets[entry.name], entry.joins) for entry in settings.mix)
        return cls(interface.under(mix[0].rules if mix else settings.game), reward, mix)

    def rule_settings(self) -> dict[str, Any]:
        entries = [{"name": one.name, "rules": one.rules.changes()} for one in self.mix]
        return {"mix": entries} if entries else self.interface.settings()

    def from_scene(self, scene: Any) -> "GameTask":
        scene = read_data(scene, "the scene") if isinstance(scene, str | Path) else scene
        for rules in self.rule_sets:
            parse_scene(scene, rules)  # a file that holds `null` is no scene either
            Game(rules, 0, scene)  # refuses a player who could not stand there
        return replace(self, scene=scene)

    def recording_endings(self) -> "GameTask":
        return replace(self, records_endings=True)

    def variants(self) -> dict[str, "GameTask"]:
        return {
            one.name: replace(self, interface=self.interface.under(one.rules), mix=()) for one in self.mix
        }

    @property
    def map_stride(self) -> int:
        return len(self.rule_sets)

    def training_maps(self, numbers: np.ndarray, progress: float) -> np.ndarray:
        """A map's remainder picks its rules, so leaving some remainders out keeps their rules for later."""
        if not self.mix:
            return numbers
        joined = np.flatnonzero([one.joins <= progress for one in self.mix])
        return numbers * len(self.mix) + joined[numbers % len(joined)]

    @property
    def rule_sets(self) -> list[Rules]:
        return [one.rules for one in self.mix] or [self.rules]

    @property
    def rule_changes(self) -> dict[str, Any]:
        if not self.mix:
            return self.rules.changes()
        first, *others = (set(rules.changes().items()) for rules in self.rule_sets)
        return {"mix": [one.name for one in self.mix]} | dict(sorted(first.intersection(*others)))

    @property
    def rules(self) -> Rules:
        return self.interface.rules

    @property
    def step_limit(self) -> int:
        return self.rules.step_limit

    @property
    def episode_type(self) -> np.dtype:
        return records.EPISODE_WITH_ENDING if self.records_endings else records.EPISODE

    @property
    def action_names(self) -> tuple[str, ...]:
        return ACTION_NAMES

    @cached_property
    def perception(self) -> tuple[np.ndarray, int, np.ndarray]:
        """What every rollout kernel takes first: the sets of rules, the sight and the columns.

        A user's input functions need whole observations; `inputs_from` then makes the inputs of them.
        """
        seen = self.interface.whole() if self.interface.own_inputs else self.interface
        sight = rollouts.GRID_SIGHT if seen.observation is GRID else observation.sight(seen.inputs)
        rules = np.empty(len(self.rule_sets), RULES)
        rules[:] = [pack_rules(one)[0] for one in self.rule_sets]
        return rules, sight, seen.columns

    def inputs_from(self, seen: np.ndarray) -> np.ndarray:
        """From the columns that a kernel wrote to a policy's inputs."""
        return self.interface.read(seen) if self.interface.own_inputs else seen

    @property
    def rows_in_reach(self) -> int:
        """How many rows of its map a game must remember."""
        return max(map(rows_in_reach, self.rule_sets))

    def game(self, seed: int) -> Game:
        return Game(self.rule_sets[seed % len(self.rule_sets)], seed, self.scene)

    def warm_up(self) -> None:
        nobody = Programs.pack([Network.from_layers([np.zeros((1, len(Action)))])])
        replace(self, reward=None).run(nobody, np.zeros(1), np.zeros(1))

    def batch(self, count: int, maps: range, pool: Pool | None = None) -> Batch:
        return GameBatch(self, count, maps)

    def series(self, maps: np.ndarray) -> Series:
        return GameSeries(self, maps)

    def trials(self, rng: np.random.Generator) -> GameTrials | None:
        return GameTrials(self, rng) if self.step_limit > LENGTH else None

    def prepare_series(self, players: int) -> None:
        prepare_series(self, players)

    def run(self, programs: Programs, players: np.ndarray, maps: np.ndarray) -> np.ndarray:
        players, maps = np.array(players, np.int64), np.array(maps, np.int64)
        if self.interface.own_inputs or self.scene is not None:
            return stepping.play_maps(self, maps, lambda part: stepping.by_programs(programs, players[part]))
        episodes = np.zeros(len(maps), self.episode_type)
        packed = (programs.code, programs.weights, programs.code_starts, programs.weight_starts)
        scratch = (
            np.zeros(1, PLAYER),
            lane_ring(self.step_limit + self.rows_in_reach),
            rollouts.observation_buffer(),
            np.empty(max(programs.slots, len(self.interface.inputs)), np.float32),
        )
        logs = self.reward is not None or self.records_endings
        chunk = max(_LOGGED_STEPS // self.step_limit, 1) if logs else len(maps)
        room = chunk * self.step_limit if logs else 0
        log = (np.empty(room, PLAYER), np.empty(room))
        for start in range(0, len(maps), chunk):
            part = slice(start, start + chunk)
            played = np.zeros(len(maps[part]), records.EPISODE) if logs else episodes
            rollouts.play_episodes(*self.perception, packed, players[part], maps[part], scratch, played, log)
            if self.reward:
                ends = np.cumsum(played["steps"])
                rewards = self.own_rewards(log[0][: ends[-1]], log[1][: ends[-1]])
                played["reward"] = np.add.reduceat(rewards, ends - played["steps"])
            if logs:
                episodes[part] = (
                    records.with_logged_endings(played, log[0]) if self.records_endings else played
                )
        return episodes

    def run_player(self, player: Policy, maps: np.ndarray) -> np.ndarray:
        if isinstance(player, Agent):
            return stepping.play_maps(
                self, maps, lambda part: stepping.by_agent(player, maps[part]), player.has_memory
            )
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
            seen = self.perceived(
                model, observation_type(model.interface.inputs).entries, observe(model, game)
            )
            reward, score, end = game.step(action)
            after = {"action": ACTION_NAMES[action], "score": score, "end": str(_END_NAMES[end])}
            terms = {f"reward_{name}": term for name, term in game.reward_terms().items()}
            yield {"step": step} | place | after | {"reward": round(reward, 9)} | terms | seen
