"""One game, for Python: start it on a map or a scene, step it, and look at it."""

import copy
import operator
from typing import Any

import numpy as np

from crossy import grid, motion, observation
from crossy.errors import InputError, unknown
from crossy.features import ROWS_AHEAD
from crossy.grid_observation import observe_grid
from crossy.jit import inline, kernel
from crossy.lanes import build_start, build_to, lane_at, set_motion
from crossy.rng import MAX_SEED, following_map
from crossy.rules import ACTION_NAMES, KIND_NAMES, End, Kind, Rules
from crossy.scenes import HIGHEST_ROW, LOWEST_ROW, Scene, SceneLane, parse_scene
from crossy.state import COLUMN_BIT, PLAYER, Record, lane_ring, pack_rules
from crossy.timing import centre_at, ringing

SCENE_BEHIND, SCENE_AHEAD = 2, 8
OBSERVATION_SHAPES: dict[str, tuple[int, ...]] = {"features": (observation.SIZE,), "grid": grid.SHAPE}
_GRID_SIZE = grid.SIZE
_LAST_ROW = 2 * HIGHEST_ROW  # further than any episode gets
_SPARE_ROWS = 64  # beyond the furthest row that can be reached, for whoever draws the map
_ACTIONS = len(ACTION_NAMES)


class Game:
    """A player and the whole of their map."""

    def __init__(self, rules: Rules | None = None, seed: int = 0, scene: Any = None) -> None:
        self.rules = rules or Rules()
        self.packed_rules = pack_rules(self.rules)
        self.players = np.zeros(1, PLAYER)
        self.lanes = lane_ring(1)
        self._first_row = 0
        self.reset(seed, scene)

    @property
    def player(self) -> Record:
        """The player's live record; `crossy.state.PLAYER` lists the fields."""
        return self.players[0]

    def reset(self, seed: int | None = None, scene: Any = None, alive: bool = True) -> None:
        """Start on map `seed`, or on the one that follows this map, and from `scene` if there is one.

        Unless `alive` is false, a scene is refused if its player could not be standing there.
        A refused scene leaves the game as it was.
        """
        seed = _following_map(int(self.player.map)) if seed is None else check_seed(seed)
        if scene is None:
            self._start(seed, 0, 0)
            return
        parsed = parse_scene(scene, self.rules)
        rows = [parsed.row, *(lane.row for lane in parsed.lanes)]
        trial = copy.copy(self)
        trial.players, trial.lanes = self.players.copy(), lane_ring(1)
        trial._start(seed, min(rows), max(rows))
        trial.build_to(max(rows) + ROWS_AHEAD)  # before the scene's lanes, which must not shape later rows
        trial._apply(parsed)
        if alive:
            trial._check_footing()
        self.players[:], self.lanes, self._first_row = trial.players, trial.lanes, trial._first_row

    def step(self, action: int, out: np.ndarray | None = None) -> tuple[float, int, int]:
        """Play an action. Return the reward, the score and the `End`.

        The observation goes to `out`, a contiguous `float32` array in the shape of either `obs_type`.
        """
        number = _whole(action)
        if not 0 <= number < _ACTIONS:
            raise InputError(f"there is no action {action!r}; use 0 to 4, for {', '.join(ACTION_NAMES)}")
        out = np.empty(observation.SIZE, np.float32) if out is None else out
        result = _step(
            self.players, self.lanes, self.packed_rules, number, out if out.ndim == 1 else out.ravel()
        )
        if result[2] < 0:
            raise InputError("the episode is over; call reset() before the next step")
        return result

    def observe(self, obs_type: str = "features") -> np.ndarray:
        """The vector of named features or, with `obs_type="grid"`, the raw observation."""
        out = np.empty(OBSERVATION_SHAPES[check_obs_type(obs_type)], np.float32)
        _step(self.players, self.lanes, self.packed_rules, -1, out.ravel())
        return out

    def reward_terms(self) -> dict[str, float]:
        """The parts of the last step's reward."""
        terms = _reward_terms(self.players, self.packed_rules)
        return {name: float(term) + 0.0 for name, term in zip(motion.REWARD_TERMS, terms, strict=True)}

    def build_to(self, row: int) -> None:
        """Generate the map as far as `row`."""
        if row > _LAST_ROW:
            raise InputError(f"there is no row {row}; a map ends at row {_LAST_ROW:,}")
        while row - self._first_row >= len(self.lanes):  # or the new rows would overwrite the first
            self.lanes = np.tile(self.lanes, 2)
        _build_to(self.players, self.lanes, self.packed_rules, int(row))

    def lane(self, row: int, tick: float | None = None) -> dict[str, Any]:
        """A row as a scene lists it, with its movers where they are at `tick` (by default, now)."""
        record, centres, _ = self._look(row, tick)
        lane: dict[str, Any] = {"row": int(row), "kind": KIND_NAMES[record.kind]}
        if record.kind >= Kind.ROAD:
            pairs = zip(centres.tolist(), record.width.tolist(), strict=False)
            movers = [{"centre": at, "width": int(width) if width % 1 == 0 else width} for at, width in pairs]
            return lane | {"speed": float(record.speed), "movers": movers}
        board = range(-self.rules.last_column, self.rules.last_column + 1)
        name, listed = ("trees", 0) if record.kind == Kind.GRASS else ("pads", 1)
        return lane | {name: [x for x in board if int(record.open) >> (COLUMN_BIT + x) & 1 == listed]}

    def ringing(self, row: int, tick: float | None = None) -> int:
        """For how many ticks a row's light has been ringing at `tick`; 0 if it is off or there is none."""
        return int(self._look(row, tick)[2])

    def scene(self) -> dict[str, Any]:
        """The present moment as plain data."""
        player, row = self.player, int(self.player.row)
        return {
            "x": float(player.x),
            "row": row,
            "furthest": int(player.furthest),
            "idle": int(player.idle),
            **({"idle_ticks": int(player.idle_ticks)} if self.rules.eagle_seconds else {}),
            "last_action": int(player.action),
            "lanes": [
                self.lane(at) for at in range(max(row - SCENE_BEHIND, LOWEST_ROW), row + SCENE_AHEAD + 1)
            ],
        }

    def _look(self, row: int, tick: float | None) -> tuple[Record, np.ndarray, float]:
        self.build_to(row)
        index = max(int(row), self._first_row) % len(self.lanes)
        centres = np.empty(self.lanes[index].count)
        when = float(self.player.tick if tick is None else tick)
        return self.lanes[index], centres, _look(self.lanes, self.packed_rules, index, when, centres)

    def _start(self, seed: int, lowest: int, highest: int) -> None:
        self._first_row = min(lowest, -self.rules.rows_behind) - 2
        rows = max(highest, 0) + self.rules.step_limit + _SPARE_ROWS - self._first_row
        if rows > len(self.lanes):
            self.lanes = lane_ring(rows)
        _start(self.players, self.lanes, self.packed_rules, seed, self._first_row)

    def _apply(self, scene: Scene) -> None:
        for lane in scene.lanes:
            self._set_lane(lane)
        player = self.player
        player.x, player.row, player.idle, player.action = scene.x, scene.row, scene.idle, scene.last_action
        player.idle_ticks = scene.idle_ticks
        player.furthest = scene.row if scene.furthest is None else scene.furthest
        kind = self.lanes[scene.row % len(self.lanes)].kind
        if scene.x % 1 and kind != Kind.LOGS:
            raise InputError(
                f"the scene's x is {scene.x}, but row {scene.row} is {KIND_NAMES[kind]}; "
                "x is a whole number except on a log"
            )

    def _set_lane(self, lane: SceneLane) -> None:
        index = lane.row % len(self.lanes)
        record = self.lanes[index]
        record.kind, record.count = KIND_NAMES.index(lane.kind), len(lane.movers)
        record.centre[: record.count] = [mover.centre for mover in lane.movers]
        record.width[: record.count] = [mover.width for mover in lane.movers]
        _set_motion(self.lanes, self.packed_rules, index, lane.speed)
        listed = sum(1 << (COLUMN_BIT + column) for column in {*lane.trees, *lane.pads})
        record.open = listed if lane.kind == "lilies" else record.open & ~listed

    def _check_footing(self) -> None:
        x, lane = float(self.player.x), self.lane(self.player.row)
        gaps = [abs(x - mover["centre"]) - mover["width"] / 2 for mover in lane.get("movers", ())]
        covered = any(gap < self.rules.cover_margin for gap in gaps)
        if abs(x) > self.rules.edge + 1e-9:
            place = "beyond the edge"
        elif lane["kind"] == "grass" and (x in lane["trees"] or abs(x) > self.rules.last_column):
            place = "inside a tree or a wall"
        elif x not in lane.get("pads", [x]) or (lane["kind"] == "logs" and not covered):
            place = "in open water"
        else:
            return
        raise InputError(f"the scene's player, at x {x:g} of row {lane['row']}, is {place}; move them")


def _whole(value: Any) -> int:
    """A Python or NumPy integer as an int, and anything else as -1."""
    try:
        return operator.index(value)
    except TypeError:
        return -1


def check_seed(seed: Any) -> int:
    if not 0 <= _whole(seed) <= MAX_SEED:
        raise InputError(f"there is no map {seed!r}; a map's seed is a whole number from 0 to 2**63 - 1")
    return int(seed)


def check_obs_type(obs_type: Any) -> str:
    name = str(obs_type).lower()
    if name not in OBSERVATION_SHAPES:
        raise unknown("obs_type", obs_type, OBSERVATION_SHAPES)
    return name


def observe(scene: Any, *, seed: int = 0, obs_type: str = "features", **rules: Any) -> np.ndarray:
    """The observation of a scene, under a `preset` or other rules. Rows left out are those of map `seed`."""
    game = Game(Rules.parse(rules, "rule"))
    game.reset(seed, scene, alive=False)
    return game.observe(obs_type)


@inline
def observe_into(player: Record, lanes: np.ndarray, rules: Record, out: np.ndarray) -> None:
    """Write the whole of the observation whose size `out` has."""
    if len(out) == _GRID_SIZE:
        observe_grid(player, lanes, rules, out)
    else:
        observation.observe(player, lanes, observation.EVERYTHING, rules, out)


@kernel()
def _start(players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, seed: int, first_row: int) -> None:
    build_start(players[0], lanes, first_row, rules[0])
    motion.restart(players[0], lanes, seed, rules[0])


@kernel()
def _step(
    players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, action: int, out: np.ndarray
) -> tuple[float, int, int]:
    """Play `action` unless it is negative, then observe. The ending is -1 if the episode was over."""
    player, reward = players[0], 0.0
    if action >= 0:
        if player.end != End.NONE:
            return reward, int(player.furthest), -1
        reward = motion.step(player, lanes, action, rules[0])
    observe_into(player, lanes, rules[0], out)
    return reward, int(player.furthest), int(player.end)


@kernel()
def _reward_terms(players: np.ndarray, rules: np.ndarray) -> tuple[float, ...]:
    return motion.reward_terms(players[0], rules[0])


@kernel()
def _build_to(players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, row: int) -> None:
    build_to(players[0], lanes, row, rules[0])


@kernel()
def _set_motion(lanes: np.ndarray, rules: np.ndarray, index: int, speed: float) -> None:
    set_motion(lanes[index], speed, rules[0])


@kernel()
def _look(lanes: np.ndarray, rules: np.ndarray, index: int, tick: float, centres: np.ndarray) -> float:
    lane = lane_at(lanes, index)
    for mover in range(lane.count):
        centres[mover] = centre_at(lane, mover, tick)
    return ringing(lane, tick, rules[0])


@kernel()
def _following_map(seed: int) -> int:
    return following_map(seed)
