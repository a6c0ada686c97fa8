"""Levels, which say where an episode starts, and replays, which add all that was played."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ai.storage.files import to_json, write_text
from ai.storage.migrations import FORMAT, check_format
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.players import moves
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training.evaluation import prepare
from crossy import Action, Game, InputError, Rules
from crossy.game import check_seed
from crossy.rng import MAX_SEED
from crossy.rules import END_NAMES, TICKS_PER_SECOND
from crossy.scenes import parse_scene
from crossy.schema import Schema, read_json

UNFINISHED = "unfinished"


class Level(NamedTuple):
    rules: Rules
    map: int
    scene: Any = None

    def game(self) -> Game:
        return Game(self.rules, self.map, self.scene)

    def following(self) -> "Level":
        return self._replace(map=(self.map + 1) % (MAX_SEED + 1))


class Replay(Schema):
    """One episode, or the start of one. The last three fields are what its actions lead to."""

    rules: Rules
    map: int = Field(ge=0, le=MAX_SEED)
    scene: dict[str, Any] | None = None
    actions: tuple[Annotated[int, Field(ge=0, lt=len(Action))], ...]
    score: int
    end: str
    ticks: int

    @classmethod
    def of(cls, level: Level, game: Game, actions: Iterable[int]) -> "Replay":
        """What took `game` from the start of `level` to where it stands."""
        player = game.player
        end = END_NAMES[player.end] if player.end else UNFINISHED
        outcome = {"score": player.furthest, "end": end, "ticks": player.tick}
        return cls.parse(level._asdict() | {"actions": list(actions)} | outcome, "replay field")

    @classmethod
    def record(cls, level: Level, player: "Model | Replay") -> "Replay":
        game, actions = level.game(), []
        for action in moves_of(player, game):
            game.step(action)
            actions.append(action)
        return cls.of(level, game, actions)

    @classmethod
    def read(cls, path: str | Path) -> "Replay":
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

    def moves(self, game: Game) -> Iterator[int]:
        """Like `Model.moves`."""
        for action in self.actions:
            if not game.player.end:
                yield action

    def save(self, path: str | Path) -> None:
        data = {"format": FORMAT} | dict(self) | {"rules": self.rules.changes()}
        write_text(Path(path), to_json(data) + "\n")

    def __str__(self) -> str:
        length = f"{len(self.actions):,} steps and {self.ticks / TICKS_PER_SECOND:.1f} s"
        return f"map {self.map}: score {self.score} ({self.end}) after {length}"


def moves_of(player: Any, game: Game) -> Iterator[int]:
    return moves(player, game) if isinstance(player, Model) else player.moves(game)


def open_model(
    model: str | Path | Model, settings: Mapping[str, Any] | None, logdir: str | Path
) -> tuple[Model, Rules]:
    """A model of the game, and its own rules as `settings` change them."""
    model = load(model, logdir)
    if not isinstance(model.interface, GameInterface):
        raise InputError(
            f"the model plays {model.interface.env}, and only Crossy can be drawn; "
            "score it with `crossy evaluate`"
        )
    model, task = prepare(model, settings=settings)
    assert isinstance(task.interface, GameInterface)
    return model, task.interface.rules


def open_level(rules: Rules, seed: int | None, scene: Any) -> Level:
    """`scene` is a file, the data of one, or None."""
    if isinstance(scene, str | Path):
        scene = read_json(scene, "the scene")
        parse_scene(scene, rules)  # a file that holds `null` is no scene either
    level = Level(rules, check_seed(0 if seed is None else seed), scene)
    level.game()  # refuses a player who could not stand there
    return level


def open_replay(replay: str | Path | Replay, seed: int | None, scene: Any, settings: Any) -> Replay:
    if seed is not None or scene is not None or settings:
        raise InputError("a replay holds its own map, scene and rules; leave out --map, --scene and --set")
    return replay if isinstance(replay, Replay) else Replay.read(replay)
