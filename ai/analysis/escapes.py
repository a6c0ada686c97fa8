"""An exact search, back from a death, for the last step at which the player could have escaped.

An action *escapes* if some way of playing on from it avoids death until `HORIZON` steps after the step
on which the player really died, or until the episode ends for another reason. Steps differ in length,
so a doomed player can put death off for many of them; the horizon outlasts the slowest log's ride.

The search is depth first, with the game's own `move`, and merges only states that are exactly equal.
"""

from typing import NamedTuple

import numpy as np

from crossy.jit import inline, kernel, routine
from crossy.lanes import build_to, lane_at
from crossy.motion import is_dead, move, restart, ticks_to_eagle
from crossy.rng import mix
from crossy.rules import Action, End, Kind
from crossy.state import PLAYER, Record, record

HORIZON = 100  # steps
MAX_MOVES = 2_000_000  # that are tried for one death; after that, its last chance stays unknown
NOT_FOUND = -1
_ACTIONS = len(Action)
_TABLE_SLOTS = 1 << 15
_UNKNOWN = 1 << 30  # steps

LAST_CHANCE = record(
    ("played", "i4"),
    ("escape", "i4"),  # an action, or NOT_FOUND; the last chance is then put at the fatal step
    ("is_trap", "?"),
)


class Workspace(NamedTuple):
    """Kernels allocate nothing, so this holds all that the search writes."""

    history: np.ndarray  # the player before each step that was really played
    line: np.ndarray  # the player at each depth of the line that is being tried
    tried: np.ndarray  # how many actions have been tried at each depth
    longest: np.ndarray  # the most steps that any of them has survived
    key: np.ndarray  # one player
    key_words: np.ndarray  # the same bytes as integers, to hash and compare a whole state
    doomed: np.ndarray  # a hash table of a key's words and its `longest`; a new entry replaces an old one
    moves_left: np.ndarray  # one number

    @classmethod
    def for_history(cls, steps: int) -> "Workspace":
        depth, key = steps + HORIZON + 2, np.zeros(1, PLAYER)
        return cls(
            history=np.zeros(steps + 1, PLAYER),
            line=np.zeros(depth, PLAYER),
            tried=np.zeros(depth, np.int64),
            longest=np.zeros(depth, np.int64),
            key=key,
            key_words=key.view(np.int64),
            doomed=np.zeros((_TABLE_SLOTS, PLAYER.itemsize // 8 + 1), np.int64),
            moves_left=np.zeros(1, np.int64),
        )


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
    line, tried, longest = work.line, work.tried, work.longest
    depth, action = 0, first
    while work.moves_left[0] > 0:
        work.moves_left[0] -= 1
        line[depth + 1] = line[depth]
        player = line[depth + 1]
        _play(player, action, builder, lanes, rules)
        if not is_dead(player):
            if player.end != End.NONE or player.steps >= goal or _can_wait_for_ever(player, lanes, rules):
                return True
            most = _steps_left_at_most(player, rules, work)
            if player.steps + most < min(goal, rules.step_limit) and player.idle + most < rules.idle_limit:
                longest[depth] = max(longest[depth], most + 1)
            else:
                depth += 1
                tried[depth] = longest[depth] = 0
        while depth > 0 and tried[depth] == _ACTIONS:
            slot = _slot(line[depth], work)
            for index in range(len(work.key_words)):
                work.doomed[slot, index] = work.key_words[index]
            work.doomed[slot, -1] = longest[depth]
            longest[depth - 1] = max(longest[depth - 1], longest[depth] + 1)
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
def _steps_left_at_most(player: Record, rules: Record, work: Workspace) -> int:
    """The most steps that a player who is known to be doomed can survive; `_UNKNOWN` for any other."""
    ticks = ticks_to_eagle(player, rules)
    if ticks <= (player.furthest - player.row) * rules.hop_ticks:  # too far back to beat the eagle
        return int(ticks) // min(rules.hop_ticks, rules.wait_min)
    entry, is_known = work.doomed[_slot(player, work)], True
    for index in range(len(work.key_words)):
        is_known &= entry[index] == work.key_words[index]
    return entry[-1] if is_known else _UNKNOWN


@inline
def _slot(player: Record, work: Workspace) -> np.uint64:
    """The player's place in the table. Their key is left in `work.key`: all that decides life and death."""
    work.key[0] = player
    key = work.key[0]
    key.steps = key.idle = key.built = key.action = key.ticks = 0
    key.blocked = key.advanced = False
    hashed = np.uint64(0)
    for word in work.key_words:
        hashed = mix(hashed, word)
    return hashed % np.uint64(len(work.doomed))
