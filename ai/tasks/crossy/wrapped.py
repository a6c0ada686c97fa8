"""The game behind a user's wrappers: played as any Gymnasium environment, and scored as the game."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from ai.policies.scripted import Random
from ai.tasks.base import Task
from ai.tasks.crossy import episodes as records
from ai.tasks.crossy.inputs import GRID, VECTOR, ObservationType
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.settings import InputSettings
from ai.tasks.crossy.task import GameTask
from ai.tasks.crossy.wrapped_interface import WrappedInterface
from ai.tasks.gymnasium.episode import TRUNCATED, Episode
from ai.tasks.gymnasium.making import EnvMaker
from ai.tasks.gymnasium.options import EnvOptions
from ai.tasks.gymnasium.task import GymSettings, GymTask, sample_of
from ai.tasks.interface import Interface
from ai.tasks.model import Model
from crossy import Action, End, Game, InputError, Kind, Rules
from crossy.env import CrossyEnv, observation_space
from crossy.rules import ACTION_NAMES, DEATHS, END_NAMES, TICKS_PER_SECOND


class WrappedSettings(GymSettings, InputSettings):
    """The rules are not among them: they are those of the game that the wrappers hold."""


class PlayedGame(NamedTuple):
    """An episode as the game itself saw it, whatever the wrappers did to seeds and actions."""

    rules: Rules
    map: int
    scene: Any
    actions: list[int]


class Tap:
    """Stands between the innermost wrapper and the game, and notes what reaches the game."""

    def __init__(self, env: Any) -> None:
        self._env, self._reset, self._step = env, env.reset, env.step
        env.reset, env.step, env.tap = self.reset, self.step, self

    @staticmethod
    def of(episode: Episode) -> "Tap":
        return vars(episode.env.unwrapped)["tap"]

    @property
    def game(self) -> Game:
        return self._env.game

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result, player = self._reset(seed=seed, options=options), self.game.player
        self.played = PlayedGame(self.game.rules, int(player.map), (options or {}).get("scene"), [])
        self.first_row, self.waiting_ticks = int(player.furthest), 0
        return result

    def step(self, action: int) -> Any:
        result = self._step(action)
        self.played.actions.append(int(action))
        if self.played.actions[-1] == Action.WAIT:
            self.waiting_ticks += int(self.game.player.ticks)
        return result


@dataclass(frozen=True)
class WrappedGameTask(GymTask):
    """Where the wrappers keep the game's spaces, its models are the game's. Otherwise they are its own."""

    records_endings: bool = False

    Settings = WrappedSettings
    score_neutral = ("frames", "inputs")
    end_names = END_NAMES
    limit_end = End.LIMIT.value
    survival_name = GameTask.survival_name
    pace_name = GameTask.pace_name
    scene = None  # that every episode starts from, as `GameTask` has it

    # Making one

    @classmethod
    def claims(cls, env: str, settings: Mapping[str, Any]) -> bool:
        prefix = "env_kwargs."
        keywords = {key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)}
        try:
            maker = EnvMaker.of(env, EnvOptions.parse({"env_kwargs": keywords}).env_kwargs)
            return isinstance(sample_of(maker).unwrapped, CrossyEnv)
        except InputError:  # building the task reports it, if no unknown setting comes first
            return "inputs" in settings

    @classmethod
    def interface_to(cls, sample: gymnasium.Env, env: str, settings: Any) -> Interface:
        shown = _game_observation(sample) if settings.frames == 1 else None
        inputs = settings.inputs_with_code
        if shown is None:
            if inputs != ("all",):
                raise InputError(
                    f"inputs picks from the game's own observation, and {env} has other spaces, "
                    "or frames; leave inputs out"
                )
            return super().interface_to(sample, env, settings)
        inputs = tuple("grid" if shown is GRID and item == "all" else item for item in inputs)
        chosen = GameInterface.reading(inputs, _rules(sample), env)
        _check_shown(chosen, shown, env, "the setting inputs")
        return WrappedInterface.of(chosen, settings.options)

    @classmethod
    def time_limit_of(cls, sample: gymnasium.Env) -> int:
        return super().time_limit_of(sample) or _rules(sample).step_limit

    @classmethod
    def for_model(cls, model: Model, env: str, settings: Any) -> tuple[Model, Task]:
        theirs = model.interface
        if model.policy.fits_any_task or not isinstance(theirs, GameInterface):
            model, task = super().for_model(model, env, settings)
            return model, replace(task, interface=model.interface)
        task = cls.build(env, WrappedSettings.parse(dict(settings.options)))
        if not isinstance(task.interface, WrappedInterface):
            raise InputError(f"{env} has other observations or actions than the game, so train on it anew")
        _check_shown(theirs, task.interface.observation, env, "the model")
        interface = WrappedInterface.of(theirs.under(task.interface.rules, env), settings.options)
        return model, replace(task, interface=interface)

    def make_env(self, render_mode: str | None) -> gymnasium.Env:
        env = super().make_env(render_mode)
        Tap(env.unwrapped)
        return env

    # What it is

    @cached_property
    def rules(self) -> Rules:
        return _rules(sample_of(self.maker))

    @property
    def rule_changes(self) -> dict[str, Any]:
        return self.rules.changes() | self.settings.rule_changes

    @property
    def action_names(self) -> tuple[str, ...]:
        return ACTION_NAMES if _has_game_actions(sample_of(self.maker)) else super().action_names

    @property
    def observation_names(self) -> Sequence[str]:
        return self.interface.whole().inputs

    @property
    def episode_fields(self) -> list[tuple[Any, ...]]:
        game = records.EPISODE_WITH_ENDING if self.records_endings else records.EPISODE
        general = super().episode_fields
        known = {field[0] for field in general}
        return general + [(name, game[name]) for name in game.names or () if name not in known]

    def game(self, seed: int) -> Game:
        return Game(self.rules, seed)

    def played_game(self, model: Model, seed: int) -> PlayedGame:
        """Play one episode, for a viewer of the game to show again."""
        with closing(self.open()) as episode:
            for _ in self.steps(episode, model, seed):
                pass
            return Tap.of(episode).played

    def recording_endings(self) -> "WrappedGameTask":
        """Only if the wrappers leave the game its maps and its pace: deaths are explained by replaying."""
        model = Model(Random(0, self.interface.actions), self.interface)
        with closing(self.open()) as episode:
            steps = sum(1 for _ in self.steps(episode, model, 1)) - 1
            rules, seed, scene, actions = Tap.of(episode).played
        return replace(
            self, records_endings=(rules, seed, scene, len(actions)) == (self.rules, 1, None, steps)
        )

    # Recording episodes

    def write_record(self, record: Any, episode: Episode) -> None:
        super().write_record(record, episode)
        tap = Tap.of(episode)
        player, kinds = tap.game.player, tap.game.lanes["kind"]
        record["score"], record["end"] = player.furthest, _end(episode)
        record["time"], record["waiting"] = (
            player.tick / TICKS_PER_SECOND,
            tap.waiting_ticks / TICKS_PER_SECOND,
        )
        record["end_lane"] = kinds[player.row % len(kinds)]
        crossed = kinds.take(range(tap.first_row, player.furthest), mode="wrap")
        record["lanes"] = np.bincount(crossed, minlength=len(Kind))
        if self.records_endings and player.end in DEATHS:
            _write_ending(record, tap.played)

    def outcome(self, episode: Episode, action: Any) -> dict[str, Any]:
        row, end = super().outcome(episode, action), _end(episode)
        if _has_game_actions(episode.env):
            row["action"] = ACTION_NAMES[action]
        return row | {
            "score": int(Tap.of(episode).game.player.furthest),
            "end": END_NAMES[end] if end else "",
        }

    def episode_metrics(self, episodes: np.ndarray) -> dict[str, float]:
        return super().episode_metrics(episodes) | records.lane_metrics(episodes)

    def episode_details(self, episode: Any) -> dict[str, Any]:
        return records.details(episode)


def _rules(sample: gymnasium.Env) -> Rules:
    assert isinstance(sample.unwrapped, CrossyEnv)
    return sample.unwrapped.rules


def _has_game_actions(env: gymnasium.Env) -> bool:
    return env.action_space == gymnasium.spaces.Discrete(len(Action))


def _game_observation(sample: gymnasium.Env) -> ObservationType | None:
    """Which of the game's observations it gives, if both of its spaces are the game's."""
    shown = (kind for kind in (VECTOR, GRID) if sample.observation_space == observation_space(kind.name))
    return next(shown, None) if _has_game_actions(sample) else None


def _check_shown(interface: GameInterface, shown: ObservationType, env: str, reader: str) -> None:
    if (needed := interface.observation) is not shown:
        raise InputError(
            f"{reader} reads the game's {needed.name}, and {env} shows its {shown.name}; "
            f'make the game with obs_type="{needed.name}"'
        )


def _end(episode: Episode) -> int:
    """If a wrapper truncates an episode, that is a step limit. If it terminates one, there is no `End`."""
    return int(Tap.of(episode).game.player.end) or (End.LIMIT if episode.end == TRUNCATED else End.NONE)


def _write_ending(record: Any, played: PlayedGame) -> None:
    game, last = Game(played.rules, played.map), played.actions[-records.LAST_STEPS :]
    for action in played.actions[: -records.LAST_STEPS]:
        game.step(action)
    record["last_moment"] = game.players.view(records.RAW_PLAYER)[0]
    record["last_actions"] = last + [-1] * (records.LAST_STEPS - len(last))
