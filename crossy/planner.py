"""Two searches that are yardsticks for scores. No learner uses either.

`plan` is a beam search that knows the whole map. The beam is ranked by row plus seeded noise, which
keeps some players back from traps that the leaders have entered, and near-equal states are merged. If
it dies out all the same, the search backs up, further each time, and tries again with other noise.

`look_ahead` knows only the rows in sight. It finds the fewest steps to the last of them, by A*.
"""

import numpy as np
from pydantic import Field

from crossy.game import Game
from crossy.jit import inline, kernel
from crossy.motion import move
from crossy.rng import mix, uniform
from crossy.rules import Action, End
from crossy.schema import Schema
from crossy.state import PLAYER, Record, record

_ACTIONS = len(Action)
_NOISE_ROWS = 2.5
_RANKS, _RANKS_A_ROW = 1024, 64  # players are sorted into these classes, by distance from the lead
_FIRST_RETREAT, _ATTEMPTS = 16, 12  # steps to back up; failures in one place before giving up
_MAX_TRAIL = 1 << 24  # entries of one search's memory, which bounds its depth
_MAX_NODES = 1 << 17  # of one A* search; only a dead end fills them
_LINK = record(("parent", "i4"), ("next", "i4"))  # of a node: where it came from; who follows it in the queue


class PlannerSettings(Schema):
    width: int = Field(default=512, ge=1, le=65_536)
    """Players that the beam keeps."""
    depth: int = Field(default=1500, ge=1, le=100_000)
    """Steps that the planner looks ahead; it plays half of them, then looks again."""


class LookaheadSettings(Schema):
    rows: int = Field(default=3, ge=1, le=16)
    """Rows that the player sees ahead, and behind."""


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
    return _to_the_end(game, longest)


def look_ahead(game: Game, rows: int = 3) -> list[int]:
    """Like `plan`, for a player who sees only `rows` rows ahead and behind."""
    rows = LookaheadSettings.parse({"rows": rows}).rows
    if game.player.end:
        return []
    steps = game.rules.step_limit - int(game.player.steps)
    game.build_to(game.player.row + steps + rows)
    nodes, links = np.zeros(_MAX_NODES, PLAYER), np.zeros(_MAX_NODES, _LINK)
    queue, seen = np.zeros(2 * steps + 3, np.int64), np.zeros(_MAX_NODES, np.uint64)
    actions = np.zeros(steps, np.int64)
    count = _play_by_sight(
        game.players.copy(), game.lanes, game.packed_rules, rows, nodes, links, queue, seen, actions
    )
    return _to_the_end(game, actions[:count].tolist())


def _to_the_end(game: Game, actions: list[int]) -> list[int]:
    """Make `actions` last until the episode ends: a player with no way on waits."""
    actions = actions + [Action.WAIT.value] * (game.rules.step_limit - int(game.player.steps) - len(actions))
    return actions[: _follow(game.players.copy(), game.lanes, game.packed_rules, np.array(actions, np.int64))]


@kernel()
def _follow(players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, actions: np.ndarray) -> int:
    """Play actions until the episode ends. Return how many were played."""
    played = 0
    while played < len(actions) and players[0].end == End.NONE:
        move(players[0], lanes, actions[played], rules[0])
        played += 1
    return played


@inline
def _is_alive(player: Record) -> bool:
    return player.end == End.NONE or player.end == End.LIMIT


@inline
def _is_new(key: np.uint64, tick: int, row: int, place: int, seen: np.ndarray) -> bool:
    """Whether this state is met for the first time under `key`. A forgotten one is only searched again."""
    state = mix(key, (int(tick) << 28) + ((int(row) & 0xFFFFF) << 8) + place)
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
            # Players within two ticks and a quarter column of each other are merged.
            if _is_alive(child) and _is_new(key, child.tick >> 1, child.row, int(child.x * 4 + 128), seen):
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


@inline
def _shortest_way(
    rows: int,
    lanes: np.ndarray,
    rules: Record,
    nodes: np.ndarray,
    links: np.ndarray,
    queue: np.ndarray,
    seen: np.ndarray,
) -> int:
    """A* from `nodes[0]` to the last row in sight. Return the node that ends the best way.

    Of the shortest ways, the best ends nearest the middle. With no way at all, it lives longest.
    A node's `delay` is its steps less the rows that it has gained, so a way with the least delay is a
    shortest one. `queue[delay]` is the first node with that delay that is yet to be expanded, or -1.
    """
    start, size = nodes[0], 1
    search = mix(start.map, start.steps)
    best, longest, delay, greatest_delay = -1, 0, 0, 0
    queue[0], links[0].next = 0, -1
    while size + _ACTIONS <= len(nodes):
        index = queue[delay]
        if index < 0:
            if best >= 0 or delay == greatest_delay:
                break
            delay += 1
            continue
        node, queue[delay] = nodes[index], links[index].next
        if node.row == start.row + rows or node.end == End.LIMIT:
            if best < 0 or abs(node.x) < abs(nodes[best].x):
                best = index
        elif _is_new(mix(search, int((node.x + 32) * 1e6 + 0.5)), node.tick, node.row, 0, seen):
            longest = index if node.steps > nodes[longest].steps else longest
            while greatest_delay < delay + 2:
                greatest_delay += 1
                queue[greatest_delay] = -1
            for action in range(_ACTIONS):
                if action == Action.DOWN and node.row == start.row - rows:
                    continue
                nodes[size] = node
                move(nodes[size], lanes, action, rules)
                if _is_alive(nodes[size]):
                    later = delay + 1 - (nodes[size].row - node.row)
                    links[size].parent, links[size].next, queue[later] = index, queue[later], size
                    size += 1
    return best if best >= 0 else longest


@kernel()
def _play_by_sight(
    players: np.ndarray,
    lanes: np.ndarray,
    rules: np.ndarray,
    rows: int,
    nodes: np.ndarray,
    links: np.ndarray,
    queue: np.ndarray,
    seen: np.ndarray,
    actions: np.ndarray,
) -> int:
    """Play `players[0]` until the end, or until every action is fatal. Return how many `actions` it took."""
    player, played = players[0], 0
    while player.end == End.NONE:
        nodes[0] = player
        start = nodes[0]
        last = _shortest_way(rows, lanes, rules[0], nodes, links, queue, seen)
        length, gets_through = nodes[last].steps - start.steps, nodes[last].row == start.row + rows
        if length == 0:
            break
        for back in range(length - 1, -1, -1):
            actions[played + back], last = nodes[last].action, links[last].parent
        # While the same rows are in sight, the rest of the way is what a new search would find.
        for _ in range(length):
            move(player, lanes, actions[played], rules[0])
            played += 1
            if player.advanced or (gets_through and player.row != start.row):
                break
    return played
