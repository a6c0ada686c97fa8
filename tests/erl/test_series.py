"""The arena's series must play exactly the episodes that `play` does."""

import numpy as np
import pytest

from ai.errors import RunError
from ai.parallel.pool import Pool
from ai.policies.network import Network
from ai.tasks.crossy.players import REFLEX_INPUTS, reflex
from ai.training.arena import TrainingArena
from ai.training.config import resolve


def arena_of(**settings):
    config = resolve({"algo": "erl"} | settings)
    return TrainingArena(config.task(), 0, Pool(1), config.plugins)


def play_out(series, policies):
    """Return how many players took each step."""
    counts = []
    while len(before := series.playing):
        pairs = zip(before, series.observations, strict=True)
        outcomes, stays = series.step([policies[player].act(seen[None])[0] for player, seen in pairs])
        assert len(outcomes) == len(before)
        assert np.array_equal(series.playing, before if stays is None else before[stays])
        counts.append(len(before))
    return counts


def rows_only(steps):
    return steps.advanced * 2.0 + steps.terminated * 0.25


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {"inputs": REFLEX_INPUTS},
        {"inputs": REFLEX_INPUTS, "reward": rows_only, "game.step_limit": 20},
        {"env": "CartPole-v1"},
    ],
)
def test_a_series_gives_the_episodes_of_play(settings, shared):
    arena, rng = arena_of(**settings), np.random.default_rng(0)
    policies = [Network.from_layers([rng.normal(size=(arena.inputs + 1, arena.actions))]) for _ in range(4)]
    policies += [] if "env" in settings else [reflex()]
    maps = arena.new_maps(3) if shared else arena.new_maps(3 * len(policies)).reshape(-1, 3)
    series = arena.series(len(policies), maps)
    counts = play_out(series, policies)
    assert len(arena.collect()) == 3 * len(policies)
    assert (arena.steps, arena.episodes) == (sum(counts), len(policies))
    assert counts[-1] < counts[0]
    expected = arena.play(policies, maps)
    for field in expected.dtype.names:
        np.testing.assert_allclose(series.episodes[field], expected[field], atol=1e-9, err_msg=field)


def test_an_outcome_shows_the_ending_and_the_next_observation_the_new_map():
    arena = arena_of(inputs="last_up")
    series = arena.series(1, arena.new_maps(2))
    while not series.episodes["end"][0, 0]:
        outcomes, _ = series.step([0])
    assert (outcomes.item(), series.observations.item()) == (1, 0)


def test_outcomes_stay_in_range_beyond_the_edge():
    arena, rng = arena_of(inputs="all"), np.random.default_rng(0)
    series = arena.series(200, arena.new_maps(40))
    column = arena.task.interface.inputs.index("survives_up")
    while len(series.playing):
        goes_up = (series.observations[:, column] > 0) & (rng.random(len(series.playing)) < 0.4)
        assert abs(series.step(np.where(goes_up, 0, 2)).outcomes).max() <= 1
    assert (series.episodes["end"] == arena.ends.index("edge")).any()


def test_probes_cost_no_budget():
    arena = arena_of(inputs=REFLEX_INPUTS)
    maps = arena.new_maps(5)
    scores = arena.probe([reflex()], maps)
    assert (len(arena.collect()), arena.steps, arena.episodes) == (0, 0, 0)
    assert np.array_equal(scores, arena.play([reflex()], maps).score)


def test_misuse_is_refused():
    arena = arena_of(inputs=REFLEX_INPUTS)
    with pytest.raises(RunError, match="not its own"):
        arena.series(2, np.arange(3))
    with pytest.raises(RunError, match="not its own"):
        arena.probe([reflex()], np.arange(3))
    series = arena.series(2, arena.new_maps(3))
    for actions in ([0], [0, 5], [-1, 0]):
        with pytest.raises(ValueError, match="expected 2 actions"):
            series.step(actions)
    with pytest.raises(RunError, match="unfinished"):
        arena.collect()
