"""Every number of the game, the presets, and the names of actions, lanes and endings."""

import math
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crossy.schema import Schema

TICKS_PER_SECOND = 60
MAX_MOVERS = 8
MAX_COLUMN = 15
MAX_SPEED = 1.0  # with MIN_WIDTH: no mover can pass over a cell between two ticks
MIN_WIDTH = 1


class Action(IntEnum):
    UP = 0
    DOWN = 1
    LEFT = 2
    RIGHT = 3
    WAIT = 4


class Kind(IntEnum):
    """What a row is. Kinds from `ROAD` on have movers."""

    GRASS = 0
    LILIES = 1
    ROAD = 2
    RAIL = 3
    LOGS = 4


class End(IntEnum):
    """How an episode ended. Only `LIMIT` is a truncation. Stored files hold these numbers: add at the end."""

    NONE = 0
    CAR = 1
    TRAIN = 2
    WATER = 3
    EDGE = 4
    IDLE = 5
    LIMIT = 6
    EAGLE = 7


DEATHS = frozenset({End.CAR, End.TRAIN, End.WATER, End.EDGE, End.EAGLE})
ACTION_NAMES = tuple(action.name.lower() for action in Action)
KIND_NAMES = tuple(kind.name.lower() for kind in Kind)
END_NAMES = tuple(end.name.lower() for end in End)

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "classic": {"hop_ticks": 14, "arrival_tick": 4, "wait_max": 8, "idle_limit": 150, "winnable": False},
    "hard": {"car_ramp": 1.0, "log_ramp": 0.5, "extra_car": 1.0},
    "wide": {  # with about as many trees, pads and movers to a column as on the default board
        "last_column": 10,
        "edge": 11.0,
        "wrap": 17.0,
        "trees_min": 2,
        "trees_max": 7,
        "cars_min": 2,
        "cars_max": 3,
        "logs_min": 3,
        "logs_max": 4,
        "pads_min": 5,
        "pads_max": 7,
    },
}

Ticks = Annotated[int, Field(ge=1, le=600)]
Steps = Annotated[int, Field(ge=1, le=100_000)]
Count = Annotated[int, Field(ge=0, le=MAX_MOVERS)]
Amount = Annotated[float, Field(ge=0, le=1000)]
Speed = Annotated[float, Field(ge=0, le=MAX_SPEED)]
Width = Annotated[int, Field(ge=MIN_WIDTH, le=100)]
Reward = Annotated[float, Field(ge=-1e6, le=1e6)]


class Rules(Schema):
    """The rules. A preset gives the values of the fields that are not set."""

    preset: Literal["default", "classic", "hard", "wide"] = "default"
    """A named set of rules: default, classic, hard or wide."""
    last_column: int = Field(default=4, ge=1, le=MAX_COLUMN)
    """Columns run from minus this to plus this."""
    edge: float = Field(default=5.0, ge=1, le=MAX_COLUMN + 1)
    """A player further than this from column 0 dies."""
    rows_behind: int = Field(default=3, ge=0, le=50)
    """Rows of empty grass behind the start."""
    grass_share: Amount = 1 / 3
    """Odds of a grass row."""
    road_share: Amount = 1 / 4
    """Odds of a road."""
    rail_share: Amount = 1 / 12
    """Odds of a rail."""
    water_share: Amount = 1 / 3
    """Odds of water: logs on odd rows, lilies on even ones."""
    trees_min: Count = 1
    """Fewest trees in a grass row."""
    trees_max: Count = 3
    """Most trees in a grass row."""
    cars_min: Count = 1
    """Fewest cars on a road."""
    cars_max: Count = 2
    """Most cars on a road, before `extra_car`."""
    car_speed_min: Speed = 0.02
    """Slowest cars, in columns a tick."""
    car_speed_max: Speed = 0.08
    """Fastest cars, in columns a tick."""
    car_width_odds: tuple[Amount, ...] = Field(default=(1.0, 5.0, 2.0), min_length=3, max_length=3)
    """Odds of cars 1, 2 and 3 columns wide."""
    train_speed: Speed = 0.8
    """Trains' speed, in columns a tick."""
    train_widths: tuple[Width, ...] = Field(default=(14, 18), min_length=2, max_length=2)
    """The two widths of trains."""
    ring_ticks: Ticks = 180
    """How long a rail's light rings after its train wraps."""
    logs_min: Count = 2
    """Fewest logs in a row."""
    logs_max: Count = 3
    """Most logs in a row."""
    log_speed_min: Speed = 0.02
    """Slowest logs, in columns a tick."""
    log_speed_max: Speed = 0.07
    """Fastest logs, in columns a tick."""
    log_width_min: Width = 1
    """Narrowest log."""
    log_width_max: Width = 4
    """Widest log."""
    pads_min: Count = 2
    """Fewest pads in a lily row."""
    pads_max: Count = 3
    """Most pads in a lily row, before repairs."""
    pad_gap_min: Width = 2
    """Fewest columns from one pad to the next."""
    pad_gap_max: Width = 3
    """Most columns from one pad to the next."""
    spacing_min: Amount = 5.0
    """Least distance between neighbouring movers' centres."""
    spacing_max: Amount = 8.0
    """Greatest distance between neighbouring movers' centres."""
    speed_gap: Speed = 0.01
    """Least difference between a road's or log row's speed and those of the two rows before."""
    wrap: Amount = 11.0
    """Cars' and logs' centres wrap around at this distance from column 0."""
    train_wrap: Amount = 110.0
    """Trains' centres wrap around at this distance from column 0."""
    cover_margin: float = Field(default=0.25, ge=0.01, le=2)
    """How far beyond its ends a mover covers."""
    winnable: bool = True
    """Repair maps so that each can be won; if false, make only the classic repairs."""
    ramp_rows: Steps = 300
    """The row at which difficulty d reaches 1."""
    car_ramp: Amount = 0.0
    """Car speeds are multiplied by 1 + d times this."""
    log_ramp: Amount = 0.0
    """Log speeds are multiplied by 1 + d times this."""
    extra_car: float = Field(default=0.0, ge=0, le=1)
    """A road has one more car with probability d times this."""
    hop_ticks: Ticks = 12
    """Length of a hop."""
    arrival_tick: Ticks = 6
    """The first tick of a hop on which the player is on the new cell."""
    wait_min: Ticks = 8
    """Shortest wait, in ticks."""
    wait_max: Ticks = 36
    """Longest wait, in ticks."""
    idle_limit: Steps = 120
    """Steps without a new furthest row that end an episode."""
    eagle_seconds: float = Field(default=0.0, ge=0, le=100_000)
    """Seconds without a new furthest row after which the eagle takes the player; 0 for no eagle."""
    step_limit: Steps = 1500
    """Steps after which an episode is truncated."""
    reward_step: Reward = -0.01
    """Reward for every step."""
    reward_row: Reward = 1.0
    """Reward for a new furthest row."""
    reward_down: Reward = -0.3
    """Reward for the action down."""
    reward_bump: Reward = -0.05
    """Reward for a hop up into an obstacle."""
    reward_death: Reward = -1.0
    """Reward for dying."""
    reward_idle: Reward = -0.5
    """Reward for idling out."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        given = {str(name).strip().lower(): value for name, value in data.items()}
        values = PRESETS.get(str(given.get("preset")).strip().lower(), {})
        return {name: value for name, value in values.items() if name not in given} | dict(data)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if conflicts := list(self._conflicts()):
            raise ValueError("impossible rules: " + "; ".join(conflicts))
        return self

    def _conflicts(self) -> Iterator[str]:
        """What does not fit together, each with values that would do."""
        ranges = [(name, name[:-3] + "max") for name in type(self).model_fields if name.endswith("_min")]
        for low, high in [*ranges, ("arrival_tick", "hop_ticks")]:
            least, most = getattr(self, low), getattr(self, high)
            if least > most:
                yield f"{low} must not exceed {high}: set {high}={least:g} or {low}={most:g}"
        if self.grass_share + self.road_share + self.rail_share + self.water_share == 0:
            yield "at least one kind of row needs a share above 0, such as grass_share=1"
        if sum(self.car_width_odds) == 0:
            yield "at least one of car_width_odds must be above 0, as in car_width_odds=1,5,2"
        if self.cars_max + self.extra_car > MAX_MOVERS:
            yield f"a road holds at most {MAX_MOVERS} cars: set extra_car=0 or cars_max={MAX_MOVERS - 1}"
        for mover in ("car", "log"):
            speed, ramp = getattr(self, f"{mover}_speed_max"), getattr(self, f"{mover}_ramp")
            if speed * (1 + ramp) > MAX_SPEED:
                steepest = math.floor((MAX_SPEED / speed - 1) * 100 - 1e-6) / 100
                yield (
                    f"{mover}_speed_max times (1 + {mover}_ramp) must not exceed {MAX_SPEED:g}: "
                    f"set {mover}_ramp={max(steepest, 0):g}"
                )
        yield from self._board_conflicts()

    def _board_conflicts(self) -> Iterator[str]:
        span = 2 * self.last_column
        if self.trees_max > span:
            yield f"trees_max must not exceed twice last_column: set {self._lowered('trees', span)}"
        if (self.pads_max - 1) * self.pad_gap_max > span:
            yield f"pads do not fit on the board: set {self._lowered('pads', span // self.pad_gap_max + 1)}"
        edge = self.edge if self.edge >= self.last_column else self.last_column + 1
        mends = [f"edge={edge:g}"] if edge != self.edge else []
        mends += [f"{name}={edge + 6:g}" for name in ("wrap", "train_wrap") if getattr(self, name) < edge + 1]
        if mends:
            yield (
                f"edge must be at least last_column ({self.last_column}), and wrap and train_wrap "
                f"at least 1 beyond edge: set {' and '.join(mends)}"
            )

    def _lowered(self, things: str, most: int) -> str:
        """The settings that leave at most `most` trees or pads in a row."""
        bounds = (f"{things}_min", f"{things}_max")
        return " and ".join(f"{name}={most}" for name in bounds if getattr(self, name) > most)

    def changes(self) -> dict[str, Any]:
        """The fewest fields that give these rules: empty for the default ones."""
        preset = Rules(preset=self.preset)
        named = {} if self.preset == "default" else {"preset": self.preset}
        return named | {name: value for name, value in self if value != getattr(preset, name)}
