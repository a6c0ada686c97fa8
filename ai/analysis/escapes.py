"""An exact search, back from a death, for the last step at which the player could have escaped.

An action *escapes* if some way of playing on from it avoids death until `HORIZON` steps after the step
on which the player really died, or until the episode ends for another reason. Steps differ in length,
so a doomed player can put death off for many of them; the horizon outlasts the slowest log's ride.

The search is depth first, with the game's own `move`, and merges only states that are equal bit for bit.
"""

from typing import NamedTuple

import numpy as np

from crossy.jit import inline, kernel, routine
from crossy.lanes import build_to, lane_at
from crossy.motion import is_dead, move, restart
from crossy.rng import mix
from crossy.rules import Action, End, Kind
from crossy.state import PLAYER, Record, record

HORIZON = 100  # steps
MAX_MOVES = 2_000_000  # that are tried for one death; after that, its last chance stays unknown
NOT_FOUND = -1
_ACTIONS = len(Action)
_TABLE_SLOTS = 1 << 17

LAST_CHANCE = record(
    ("played", "i4"),
    ("escape", "i4"),  # an action, or NOT_FOUND; the last chance is then put at the fatal step
    ("is_trap", "?"),
)


class Workspace(NamedTuple):
    """Kernels allocate nothing, so this holds all that the search writes."""

    history: np.ndarray  # the player before each step that was really played
    line: np.ndarray  # the player at each depth of the line that is being tried
    line_words: np.ndarray  # the same bytes as rows of integers, to hash and compare whole states
    tried: np.ndarray  # how many actions have been tried at each depth
    doomed: np.ndarray  # a hash table of states without an escape; a newer one replaces an older one
    moves_left: np.ndarray  # one number

    @classmethod
    def for_history(cls, steps: int) -> "Workspace":
        line = np.zeros(steps + HORIZON + 2, PLAYER)
        words = line.view(np.int64).reshape(len(line), -1)
        doomed = np.zeros((_TABLE_SLOTS, words.shape[1]), np.int64)
        history = np.zeros(steps + 1, PLAYER)
        return cls(history, line, words, np.zeros(len(line), np.int64), doomed, np.zeros(1, np.int64))


@kernel(__file__)
def find_last_chances(
    rules: np.ndarray,
    builders: np.ndarray,
    lanes: np.ndarray,
    has_map: bool,
    moments: np.ndarray,
    actions: np.ndarray,
    counts: np.ndarray,
    work: Workspace,
    chances: np.ndarray,
) -> None:
    """Fill `chances[i]` for the death that `counts[i]` of `actions[i]` lead to from `moments[i]`.

    `moments[i]` moves on to the player before the last chance's action.
    `builders[0]` keeps count of the rows in `lanes`. Each map is generated anew, unless `has_map`.
    """
    builder, own_rules, history = builders[0], rules[0], work.history
    for index in range(len(moments)):
        last = counts[index] - 1
        if not has_map:
            restart(builder, lanes, moments[index].map, own_rules)
        history[0] = moments[index]
        for step in range(last):
            history[step + 1] = history[step]
            _play(history[step + 1], actions[index, step], builder, lanes, own_rules)
        step = _search_back(actions[index], last, builder, lanes, own_rules, work, chances[index])
        moments[index], chances[index].played = history[step], actions[index, step]


@inline
def _search_back(
    actions: np.ndarray,
    last: int,
    builder: Record,
    lanes: np.ndarray,
    rules: Record,
    work: Workspace,
    chance: Record,
) -> int:
    """Go back from the fatal step, `last`, until another action escapes. Return that step, or else `last`."""
    survivor = NOT_FOUND
    for action in range(_ACTIONS):
        work.line[0] = work.history[last]
        _play(work.line[0], action, builder, lanes, rules)
        survivor = survivor if is_dead(work.line[0]) else action
    chance.is_trap, chance.escape = survivor == NOT_FOUND, survivor
    goal = work.history[last].steps + 1 + HORIZON
    work.moves_left[0] = MAX_MOVES
    for step in range(last, -1 if chance.is_trap else last - 1, -1):
        for action in range(_ACTIONS):
            work.line[0] = work.history[step]
            if action != actions[step] and _escapes(action, goal, builder, lanes, rules, work):
                chance.escape = action
                return step
    return last


@routine
def _escapes(
    first: int, goal: int, builder: Record, lanes: np.ndarray, rules: Record, work: Workspace
) -> bool:
    """Whether the player `work.line[0]` can play `first`, and then avoid death until step `goal`."""
    line, tried = work.line, work.tried
    depth, action = 0, first
    while work.moves_left[0] > 0:
        work.moves_left[0] -= 1
        line[depth + 1] = line[depth]
        player = line[depth + 1]
        _play(player, action, builder, lanes, rules)
        if not is_dead(player):
            if player.end != End.NONE or player.steps >= goal or _can_wait_for_ever(player, lanes, rules):
                return True
            # What the last step did has no bearing on the future, and would keep equal states apart.
            player.action, player.ticks, player.blocked, player.advanced = 0, 0, False, False
            player.built = goal  # unused here; it keeps searches for different goals apart in the table
            if not _is_doomed(work.line_words[depth + 1], work.doomed):
                depth += 1
                tried[depth] = 0
        while depth > 0 and tried[depth] == _ACTIONS:
            _mark_doomed(work.line_words[depth], work.doomed)
            depth -= 1
        if depth == 0:
            break
        action = tried[depth]
        tried[depth] += 1
    return False


@routine
def _play(player: Record, action: int, builder: Record, lanes: np.ndarray, rules: Record) -> None:
    build_to(builder, lanes, player.row + 1, rules)
    move(player, lanes, action, rules)


@inline
def _can_wait_for_ever(player: Record, lanes: np.ndarray, rules: Record) -> bool:
    """A short cut: only the eagle kills on grass or on a lily pad."""
    return lane_at(lanes, player.row).kind < Kind.ROAD and rules.eagle_seconds == 0


@inline
def _slot(state: np.ndarray) -> np.uint64:
    key = np.uint64(0)
    for word in state:
        key = mix(key, word)
    return key % np.uint64(_TABLE_SLOTS)


@inline
def _is_doomed(state: np.ndarray, table: np.ndarray) -> bool:
    entry, is_equal = table[_slot(state)], True
    for index in range(len(state)):
        is_equal &= entry[index] == state[index]
    return is_equal


@inline
def _mark_doomed(state: np.ndarray, table: np.ndarray) -> None:
    entry = table[_slot(state)]
    for index in range(len(state)):
        entry[index] = state[index]
