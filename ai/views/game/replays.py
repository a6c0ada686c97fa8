"""Levels, which say where an episode starts, and replays, which add all that was played."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ai.storage.files import to_json, user_path, write_text
from ai.storage.migrations import FORMAT, check_format
from ai.tasks.base import Task
from ai.tasks.crossy.players import moves
from ai.tasks.crossy.task import GameTask
from ai.tasks.model import Model
from ai.training.layers import flatten
from crossy import Action, Game, InputError, Rules
from crossy.game import check_seed
from crossy.rng import MAX_SEED
from crossy.rules import END_NAMES, TICKS_PER_SECOND
from crossy.schema import Schema, read_json

UNFINISHED = "unfinished"


class Level(NamedTuple):
    rules: Rules
    map: int
    scene: Any = None

    @classmethod
    def of(cls, task: Task, seed: int) -> "Level":
        assert isinstance(task, GameTask)
        return cls(task.game(check_seed(seed)).rules, seed, task.scene)

    def game(self) -> Game:
        return Game(self.rules, self.map, self.scene)


def following_map(seed: int) -> int:
    return (seed + 1) % (MAX_SEED + 1)


class SavedGame(Schema):
    """One episode, or the start of one. The last three fields are what its actions lead to."""

    rules: Rules
    map: int = Field(ge=0, le=MAX_SEED)
    scene: dict[str, Any] | None = None
    actions: tuple[Annotated[int, Field(ge=0, lt=len(Action))], ...]
    score: int
    end: str
    ticks: int

    @classmethod
    def of(cls, level: Level, game: Game, actions: Iterable[int]) -> "SavedGame":
        """What took `game` from the start of `level` to where it stands."""
        player = game.player
        end = END_NAMES[player.end] if player.end else UNFINISHED
        outcome = {"score": player.furthest, "end": end, "ticks": player.tick}
        return cls.parse(level._asdict() | {"actions": list(actions)} | outcome, "replay field")

    @classmethod
    def record(cls, level: Level, player: "Model | SavedGame") -> "SavedGame":
        game, actions = level.game(), []
        for action in moves_of(player, game):
            game.step(action)
            actions.append(action)
        return cls.of(level, game, actions)

    @classmethod
    def read(cls, path: str | Path) -> "SavedGame":
        data = read_json(path, "the replay")
        if not isinstance(data, dict) or "actions" not in data:
            raise InputError(f"{path} is not a replay; save one with `crossy play --save FILE`")
        check_format(data.pop("format", FORMAT), path)
        replay = cls.parse(data, "replay field")
        if cls.record(replay.level, replay) != replay:
            raise InputError(
                f"the actions in {path} do not lead to the result that it states; was it edited?"
            )
        return replay

    @property
    def level(self) -> Level:
        return Level(self.rules, self.map, self.scene)

    @property
    def seconds(self) -> float:
        return self.ticks / TICKS_PER_SECOND

    def moves(self, game: Game) -> Iterator[int]:
        """Its actions, one for each step of `game`."""
        for action in self.actions:
            if not game.player.end:
                yield action

    def save(self, path: str | Path) -> None:
        data = {"format": FORMAT} | dict(self) | {"rules": self.rules.changes()}
        write_text(user_path(path), to_json(data) + "\n")

    def __str__(self) -> str:
        length = f"{len(self.actions):,} steps and {self.seconds:.1f} s"
        return f"map {self.map}: score {self.score} ({self.end}) after {length}"


def moves_of(player: Any, game: Game) -> Iterator[int]:
    return moves(player, game) if isinstance(player, Model) else player.moves(game)


def open_replay(replay: str | Path | SavedGame, settings: Mapping[str, Any] | None) -> SavedGame:
    if any(name.partition(".")[0] in ("game", "mix") for name in flatten(settings or {})):
        raise InputError("a replay holds its own rules; leave them out of --set")
    return replay if isinstance(replay, SavedGame) else SavedGame.read(user_path(replay))
