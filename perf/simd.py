"""What `crossy/simd.py` gains: a step and its observation, with a row's cells as a pack and one by one."""

import time

import numba
import numpy as np
from timing import show

from crossy import Game, Kind, observation
from crossy.features import COLUMNS_ASIDE
from crossy.jit import inline
from crossy.motion import move, place_at_start
from crossy.observation import _CELLS, _flag, _row_start, _squash
from crossy.planner import look_ahead
from crossy.timing import is_open, landing, sweep


@inline
def observe_cells_one_by_one(lane, x, offset, tick, mask, rules, out):
    """`observation._observe_cells` without packs."""
    for cell in range(_CELLS):
        aside = cell - COLUMNS_ASIDE
        if lane.kind >= Kind.ROAD:
            takeoff = float(abs(abs(offset) + abs(aside) - 1) * rules.hop_ticks + tick)
            delay, lifetime = landing(lane, x + aside, takeoff, rules)
            safe, ttc, opens = _flag(delay <= 0), _squash(lifetime) if delay <= 0 else 0.0, _squash(delay)
            spare = lifetime - (0 if lane.kind == Kind.LOGS else rules.arrival_tick - 1)
            slack = _squash(spare) if delay <= 0 and spare > 0 else -1.0
            free = _flag(sweep(lane, x + aside, float(tick), 0, rules)[0] > 0) * _flag(lane.kind != Kind.LOGS)
        else:
            ttc = 1.0 if is_open(lane, x + aside) else 0.0
            safe, opens = ttc * 2 - 1, 1 - ttc
            slack = free = safe
        for entry, value in enumerate((safe, ttc, slack, opens, free)):
            out[np.uint64(_row_start(offset) + entry * _CELLS + cell)] = value


def replay_with(observe_cells):
    """A compiled loop that replays an episode, and observes each step's cells in this way."""
    observation._observe_cells = observe_cells
    observe = inline(observation.observe.py_func)

    @numba.njit(error_model="numpy", _nrt=False)
    def replay(players, lanes, rules, actions, out):
        place_at_start(players[0])
        for step, action in enumerate(actions):
            move(players[0], lanes, action, rules[0])
            observe(players[0], lanes, observation.EVERYTHING, rules[0], out[step % len(out)])

    return replay


def main() -> None:
    games = [Game(seed=seed) for seed in range(40)]
    episodes = [(game.players, game.lanes, game.packed_rules, np.array(look_ahead(game))) for game in games]
    steps, results = sum(len(episode[-1]) for episode in episodes), []
    for observe_cells in (observation._observe_cells, observe_cells_one_by_one):
        replay, out, times = replay_with(observe_cells), np.zeros((256, observation.SIZE), np.float32), []
        for _ in range(30):
            started = time.process_time()
            for episode in episodes:
                replay(*episode, out)
            times.append(time.process_time() - started)
        results.append((min(times) / steps * 1e9, out))
    (packed, ours), (plain, theirs) = results
    np.testing.assert_array_equal(ours, theirs)
    show(
        "a step and its observation: packs, one by one",
        f"{packed:.0f} ns, {plain:.0f} ns: {plain / packed:.2f} times",
    )


if __name__ == "__main__":
    main()
