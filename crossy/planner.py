"""A beam search that knows the map: the yardstick for scores. No learner uses it.

The beam is ranked by row plus seeded noise, which keeps some players back from traps that the
leaders have entered, and near-equal states are merged. If it dies out all the same, the search backs
up, further each time, and tries again with other noise.
"""

import numpy as np
from pydantic import Field

from crossy.game import Game
from crossy.jit import inline, kernel
from crossy.motion import move
from crossy.rng import mix, uniform
from crossy.rules import Action, End
from crossy.schema import Schema
from crossy.state import PLAYER, Record

_ACTIONS = len(Action)
_NOISE_ROWS = 2.5
_RANKS, _RANKS_A_ROW = 1024, 64  # players are sorted into these classes, by distance from the lead
_FIRST_RETREAT, _ATTEMPTS = 16, 12  # steps to back up; failures in one place before giving up
_MAX_TRAIL = 1 << 24  # entries of one search's memory, which bounds its depth


class PlannerSettings(Schema):
    width: int = Field(default=512, ge=1, le=65_536)
    """Players that the beam keeps."""
    depth: int = Field(default=1500, ge=1, le=100_000)
    """Steps that the planner looks ahead; it plays half of them, then looks again."""


def plan(game: Game, width: int = 512, depth: int = 1500) -> list[int]:
    """The actions that take `game` from where it stands to its end. The game is not stepped."""
    settings = PlannerSettings.parse({"width": width, "depth": depth})
    if game.player.end:
        return []
    steps = game.rules.step_limit - int(game.player.steps)
    game.build_to(game.player.row + steps + 1)
    width, depth = settings.width, min(settings.depth, steps, _MAX_TRAIL // settings.width)
    players = np.zeros((2, width * _ACTIONS), PLAYER)
    scratch = np.zeros((2, max(width * _ACTIONS, _RANKS)), np.int64)
    seen = np.zeros(1 << (width * _ACTIONS * 4).bit_length(), np.uint64)
    trail, found = np.zeros((depth, width), np.int32), np.zeros(depth, np.int64)
    path: list[int] = []
    longest: list[int] = []
    failures = searches = 0
    while failures < _ATTEMPTS:
        players[0, 0] = game.player
        _follow(players[0], game.lanes, game.packed_rules, np.array(path, np.int64))
        searches += 1
        ahead = min(depth, steps - len(path))
        count = _search(players, game.lanes, game.packed_rules, searches, scratch, seen, trail[:ahead], found)
        reached = path + found[:count].tolist()
        if len(reached) > len(longest):
            longest, failures = reached, 0 if count == ahead else failures // 2
        if len(reached) == steps:
            break
        if count == ahead:
            path = reached[: len(path) + (count + 1) // 2]
        else:
            path = reached[: max(len(reached) - (_FIRST_RETREAT << failures // 2), 0)]
            failures += 1
    actions = longest + [Action.WAIT.value] * (steps - len(longest))  # with no way on, it waits for the end
    players[0, 0] = game.player
    return actions[: _follow(players[0], game.lanes, game.packed_rules, np.array(actions, np.int64))]


@kernel()
def _follow(players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, actions: np.ndarray) -> int:
    """Play actions until the episode ends. Return how many were played."""
    played = 0
    while played < len(actions) and players[0].end == End.NONE:
        move(players[0], lanes, actions[played], rules[0])
        played += 1
    return played


@inline
def _is_new(player: Record, key: np.uint64, seen: np.ndarray) -> bool:
    """Whether no player of this step was seen on this row, within a quarter column and two ticks."""
    state = mix(
        key, ((int(player.tick) >> 1) << 28) + ((int(player.row) & 0xFFFFF) << 8) + int(player.x * 4 + 128)
    )
    slot = state & np.uint64(len(seen) - 1)
    new = seen[slot] != state
    seen[slot] = state
    return new


@kernel()
def _search(
    players: np.ndarray,
    lanes: np.ndarray,
    rules: np.ndarray,
    attempt: int,
    scratch: np.ndarray,
    seen: np.ndarray,
    trail: np.ndarray,  # for each step and place in the beam: its parent's place times 5, plus its action
    found: np.ndarray,
) -> int:
    """Search from `players[0, 0]`. Write the best surviving line to `found`, and return its length."""
    beam, children, ranks, counts = players[0], players[1], scratch[0], scratch[1]
    width, size, depth = trail.shape[1], 1, 0
    while depth < len(trail):
        key, lead, survivors = mix(mix(beam[0].map, attempt + 2), depth), beam[0].row, 0
        for place in range(size):
            lead = max(lead, beam[place].row)
        counts[:_RANKS] = 0
        for index in range(size * _ACTIONS):
            children[index] = beam[index // _ACTIONS]
            child = children[index]
            move(child, lanes, index % _ACTIONS, rules[0])
            ranks[index] = _RANKS
            if (child.end == End.NONE or child.end == End.LIMIT) and _is_new(child, key, seen):
                behind = lead + 1 - child.row + uniform(key, index, 0.0, _NOISE_ROWS)
                ranks[index] = min(int(behind * _RANKS_A_ROW), _RANKS - 1)
                counts[ranks[index]] += 1
                survivors += 1
        if survivors == 0:
            break
        last_rank, room = 0, width  # all better ranks are kept, and `room` players of this one
        while last_rank < _RANKS - 1 and counts[last_rank] < room:
            room -= counts[last_rank]
            last_rank += 1
        candidates, size = size * _ACTIONS, 0
        for index in range(candidates):
            if ranks[index] < last_rank or (ranks[index] == last_rank and room > 0):
                room -= ranks[index] == last_rank
                beam[size], trail[depth, size] = children[index], index
                size += 1
        depth += 1
    best = 0
    for place in range(size):
        if (beam[place].furthest, beam[place].row) > (beam[best].furthest, beam[best].row):
            best = place
    for back in range(depth - 1, -1, -1):
        best, found[back] = divmod(trail[back, best], _ACTIONS)
    return depth
