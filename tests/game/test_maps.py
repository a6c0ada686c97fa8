"""The generator: what rows hold, how often, and the rules that keep a map passable."""

from collections import Counter
from functools import cache
from itertools import groupby, pairwise

import numpy as np
import pytest
from playing import PRESETS, careful_action

from crossy import Game, InputError, Rules

BOARD = range(-4, 5)


@cache
def maps(**rules):
    """Rows 0 to 599 of 20 maps."""
    games = [Game(Rules(**rules), seed) for seed in range(20)]
    return [[game.lane(row) for row in range(600)] for game in games]


def lanes_of(kind, rows=slice(2, None), **rules):
    return [lane for lanes in maps(**rules) for lane in lanes[rows] if lane["kind"] == kind]


def triples(preset):
    return [lanes[row : row + 3] for lanes in maps(preset=preset) for row in range(len(lanes) - 2)]


def assert_shares(values, odds):
    """The values are those of `odds`, each within four standard errors of its share."""
    counts = Counter(values)
    assert set(counts) == set(odds)
    for value, weight in odds.items():
        share = weight / sum(odds.values())
        error = (share * (1 - share) / counts.total()) ** 0.5
        assert counts[value] / counts.total() == pytest.approx(share, abs=4 * error + 1e-12), value


def assert_uniform(values, low, high):
    assert_shares([(value - low) * 4 // (high - low) for value in values], dict.fromkeys(range(4), 1))


def open_columns(lane):
    return set(lane.get("pads", BOARD)) - set(lane.get("trees", ()))


def stretches(lane):
    free = set() if lane["kind"] == "logs" else open_columns(lane)
    return [list(run) for is_open, run in groupby(BOARD, free.__contains__) if is_open]


def test_the_start():
    for seed in range(50):
        game = Game(seed=seed)
        assert [game.lane(row)["trees"] for row in range(-9, 1)] == [list(BOARD)] * 6 + [[]] * 4
        assert 1 <= len(game.lane(1)["trees"]) <= 3


@pytest.mark.parametrize(("first", "water"), [(2, "lilies"), (3, "logs")])
def test_shares_of_kinds(first, water):
    kinds = [lane["kind"] for lanes in maps() for lane in lanes[first::2]]
    assert_shares(kinds, {"grass": 4, "road": 3, "rail": 1, water: 4})


def test_trees_before_repairs():
    trees = [lane["trees"] for lane in lanes_of("grass", winnable=False, water_share=0)]
    assert_shares(map(len, trees), {1: 1, 2: 1, 3: 1})
    assert_shares([x for row in trees for x in row], {x: 1 for x in BOARD if x})


def test_pads_before_repairs():
    pads = [lane["pads"] for lane in lanes_of("lilies", slice(4, None), winnable=False, grass_share=0)]
    assert_shares(map(len, pads), {2: 1, 3: 1})
    assert_shares([b - a for row in pads for a, b in pairwise(row)], {2: 1, 3: 1})
    assert_shares([row[0] for row in pads if row[-1] - row[0] == 2], dict.fromkeys(range(-4, 3), 1))


@pytest.mark.parametrize(
    ("kind", "counts", "widths", "speeds", "wrap"),
    [
        ("road", {1: 1, 2: 1}, {1: 1, 2: 5, 3: 2}, (0.02, 0.08), 11),
        ("logs", {2: 1, 3: 1}, {1: 1, 2: 1, 3: 1, 4: 1}, (0.02, 0.07), 11),
        ("rail", {1: 1}, {14: 1, 18: 1}, None, 110),
    ],
)
def test_movers(kind, counts, widths, speeds, wrap):
    lanes = lanes_of(kind)
    assert_shares([len(lane["movers"]) for lane in lanes], counts)
    assert_shares([mover["width"] for lane in lanes for mover in lane["movers"]], widths)
    assert_shares([lane["speed"] > 0 for lane in lanes], {True: 1, False: 1})
    assert_uniform([lane["movers"][0]["centre"] for lane in lanes], -wrap, wrap)
    if speeds is None:
        assert {abs(lane["speed"]) for lane in lanes} == {0.8}
        return
    assert_uniform([abs(lane["speed"]) for lane in lanes], *speeds)
    assert_uniform(
        [(b["centre"] - a["centre"]) % 22 for lane in lanes for a, b in pairwise(lane["movers"])], 5, 8
    )


def test_hard_ramps_up_until_row_300():
    for kind, low, high, ramp in [("road", 0.02, 0.08, 1), ("logs", 0.02, 0.07, 0.5)]:
        lanes = lanes_of(kind, preset="hard")
        assert_uniform(
            [abs(lane["speed"]) / (1 + ramp * min(lane["row"] / 300, 1)) for lane in lanes], low, high
        )
    for rows, odds in [(slice(100, 201), {1: 1, 2: 2, 3: 1}), (slice(300, None), {2: 1, 3: 1})]:
        assert_shares([len(lane["movers"]) for lane in lanes_of("road", rows, preset="hard")], odds)


@pytest.mark.parametrize("preset", PRESETS)
def test_speeds_differ_from_the_two_rows_before(preset):
    gaps = [
        abs(lane["speed"] - other["speed"])
        for *others, lane in triples(preset)
        for other in others
        if lane["kind"] in ("road", "logs") and "speed" in other
    ]
    assert 0.01 <= min(gaps) < 0.011


def unserved_stretches(preset):
    """How many stretches have no open column in front, and how many none downstream."""
    in_front = downstream = 0
    for earlier, before, lane in triples(preset):
        if lane["kind"] not in ("grass", "lilies"):
            continue
        free = open_columns(lane)
        in_front += sum(free.isdisjoint(stretch) for stretch in stretches(before))
        for stretch in stretches(earlier) if before["kind"] in ("logs", "road") else ():
            downstream += max(free) < stretch[0] if before["speed"] > 0 else min(free) > stretch[-1]
    return in_front, downstream


@pytest.mark.parametrize("preset", ["default", "hard"])
def test_every_stretch_has_a_way_on(preset):
    assert unserved_stretches(preset) == (0, 0)


def test_classic_makes_only_its_own_repairs():
    assert min(unserved_stretches("classic")) > 0
    for _, before, lane in triples("classic"):
        if (before["kind"], lane["kind"]) == ("grass", "lilies"):
            assert open_columns(before) & open_columns(lane)
        if (before["kind"], lane["kind"]) == ("lilies", "grass"):
            assert open_columns(before) <= open_columns(lane)


def test_play_does_not_change_a_map():
    rng = np.random.default_rng(0)
    for seed, lanes in enumerate(maps()):
        game = Game(seed=seed)
        while not game.step(careful_action(game.observe(), rng))[2]:
            pass
        assert [game.lane(row, tick=0) for row in range(100)] == lanes[:100]


def test_looking_far_ahead_does_not_change_a_map():
    game = Game(seed=0)
    assert game.lane(5000) == Game(Rules(step_limit=6000), 0).lane(5000)
    assert [game.lane(row) for row in range(600)] == maps()[0]
    with pytest.raises(InputError, match="row"):
        game.lane(10**9)


def test_neighbouring_seeds_share_no_lane():
    speeds = [lane["speed"] for lane in lanes_of("road") + lanes_of("logs")]
    assert len(set(speeds)) == len(speeds)


def test_a_light_rings_for_180_ticks_after_its_train_wraps():
    game = Game(seed=0)
    for lane in [lane for lane in maps()[0] if lane["kind"] == "rail"][:6]:
        centres = [game.lane(lane["row"], tick)["movers"][0]["centre"] for tick in range(277)]
        wraps = 1 + int(np.abs(np.diff(centres)).argmax())
        assert [game.ringing(lane["row"], wraps + tick) for tick in range(275)] == [*range(1, 181)] + [0] * 95
    assert game.ringing(0) == 0
