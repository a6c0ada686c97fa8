"""Scenes: a moment of the game as plain JSON data, checked before any of it is played."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crossy.errors import InputError
from crossy.rules import MAX_MOVERS, MAX_SPEED, MIN_WIDTH, Action, Rules
from crossy.schema import Schema

LOWEST_ROW, HIGHEST_ROW = -1000, 200_000
RowNumber = Annotated[int, Field(ge=LOWEST_ROW, le=HIGHEST_ROW)]

_CONTENTS = {"grass": {"trees"}, "lilies": {"pads"}}  # the other kinds have a speed and movers


class Mover(Schema):
    centre: float = Field(ge=-1e6, le=1e6)
    width: float = Field(ge=MIN_WIDTH, le=1000)


class SceneLane(Schema):
    row: RowNumber
    kind: Literal["grass", "lilies", "road", "rail", "logs"]
    trees: tuple[int, ...] = ()
    pads: tuple[int, ...] = ()
    speed: float = Field(default=0.0, ge=-MAX_SPEED, le=MAX_SPEED)
    movers: tuple[Mover, ...] = Field(default=(), max_length=MAX_MOVERS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in {"trees", "pads", "speed", "movers"} - _CONTENTS.get(self.kind, {"speed", "movers"}):
            if getattr(self, name):
                raise ValueError(f"row {self.row} is {self.kind}, which has no {name}; remove that key")
        if self.movers and "speed" not in self.model_fields_set:
            raise ValueError(f"row {self.row} has movers but no speed; add one (0 parks them)")
        return self


class Scene(Schema):
    x: float
    row: RowNumber
    furthest: RowNumber | None = None
    idle: int = Field(default=0, ge=0, le=1_000_000)
    idle_ticks: int = Field(default=0, ge=0, le=100_000_000)
    last_action: int = Field(default=Action.WAIT.value, ge=0, le=Action.WAIT.value)
    lanes: tuple[SceneLane, ...] = ()


def parse_scene(data: Any, rules: Rules) -> Scene:
    """Check a scene's form, and that it fits the board."""
    scene = Scene.parse(data, "scene field")
    if scene.furthest is not None and scene.furthest < scene.row - 1:  # a fatal hop up leaves it one behind
        raise InputError(f"the scene's furthest ({scene.furthest}) is behind its row; raise it or remove it")
    if abs(scene.x) > rules.edge + 1:
        raise InputError(f"the scene's x ({scene.x}) is off the board; keep it within ±{rules.edge:g}")
    rows: set[int] = set()
    for lane in scene.lanes:
        if lane.row in rows:
            raise InputError(f"the scene lists row {lane.row} twice; keep one")
        rows.add(lane.row)
        for column in lane.trees + lane.pads:
            if abs(column) > rules.last_column:
                raise InputError(
                    f"the scene's row {lane.row} has column {column}; keep it within ±{rules.last_column}"
                )
    return scene
