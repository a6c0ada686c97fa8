import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import solve_xor

from ai.learners.neat import Neat, variation
from ai.learners.neat.genomes import Genomes
from ai.learners.neat.species import SPECIES, share_out, survivors
from ai.learners.parts.layout import Layout
from ai.tasks.crossy.task import GameTask
from crossy import Rules

RNG = np.random.default_rng


def genomes(count, *links):
    """Inputs 0 and 1, bias 2, outputs 3 and 4, hidden 5. A link is (genome, source, target, weight)."""
    result = Genomes(count, 2, 2)
    result.new_nodes(np.array([0.5]))
    for link in links:
        result.connect(*(np.array([part]) for part in link))
    return result


def grown(layout, generations=25, **changes):
    neat = Neat(Neat.Settings.parse({"pop": 20, "add_node": 0.4, "add_link": 2} | changes), layout, RNG(0))
    for generation in range(generations):
        neat.tell(RNG(generation).random(20))
    return neat


def test_solves_xor():
    needed = [solve_xor(seed) for seed in range(8)]
    assert None not in needed
    assert np.mean(needed) < 60


def test_the_population_keeps_its_size_when_every_species_stagnates():
    neat = Neat(Neat.Settings.parse({"pop": 37, "threshold": 0.5, "species": 8}), Layout(3, 2), RNG(0))
    gone, before = set(), set()
    for _ in range(200):
        assert len(neat.ask()) == 37
        neat.tell(np.zeros(37))
        now = set(neat.species["id"])
        assert now and not now & gone
        gone, before = gone | (before - now), now
    assert gone


def test_stagnant_species_go_but_two_stay():
    species = np.array([(1, 9, 14), (2, 9, 14), (3, 9, 14), (4, 9, 13), (5, 0, 14)], SPECIES)
    assert survivors(species, np.array([5, 7, 6, 1, 2.0]), 15).tolist() == [False, True, True, True, True]


def test_the_threshold_moves_toward_the_target_count_down_to_a_floor():
    assert grown(Layout(3, 2), 1, species=8, threshold=50).threshold == pytest.approx(49.7)
    assert grown(Layout(3, 2), 1, species=1, threshold=0.5).threshold == pytest.approx(0.8)
    assert grown(Layout(3, 2), 3, species=900, threshold=0.6).threshold == 0.5


def test_the_same_new_link_or_node_has_one_number():
    pool = genomes(3, (0, 0, 3, 1.0), (1, 0, 3, 2.0))
    assert pool.links["innovation"].tolist() == [0]
    variation.add_nodes(pool, np.arange(3), 1.0, RNG(0))
    links = pool.links[["innovation", "source", "target"]].tolist()
    assert links == [(0, 0, 3), (1, 0, 6), (2, 2, 6), (3, 1, 6), (4, 6, 3)]
    assert pool.present.tolist() == [[True] * 5, [True] * 5, [False] * 5]


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_a_new_node_leaves_the_function_as_it_was(activation):
    pool, inputs = grown(Layout(3, 2)).genomes, RNG(0).normal(size=(9, 3))
    before = pool.express(activation)
    variation.add_nodes(pool, np.arange(20), 1.0, RNG(0))
    after = pool.express(activation)
    assert sum(new.hidden - old.hidden for old, new in zip(before, after, strict=True)) > 10
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(new.values(inputs), old.values(inputs), atol=1e-5)


def test_growth_loses_no_connection():
    for graph in grown(Layout(6, 2), 60, add_node=0.2, interspecies=0.5).ask():
        assert graph.input_weights()[:, graph.hidden :].all()


def test_a_node_goes_with_its_last_way_out():
    pool = genomes(
        40, *((row, *link) for row in range(40) for link in [(0, 5, 1.0), (5, 3, 1.0), (1, 4, 1.0)])
    )
    variation.remove_links(pool, np.arange(40), RNG(0))
    assert set(map(tuple, pool.present.tolist())) == {
        (False, True, True),
        (False, False, True),
        (True, True, False),
    }


def test_weight_noise_alone_founds_no_species():
    assert grown(Layout(30, 4), 40, add_node=0, add_link=0).species_founded == 1


def test_a_node_that_no_input_reaches_passes_its_bias_on():
    [graph] = genomes(1, (0, 2, 5, 2.0), (0, 5, 4, 3.0)).express("relu")
    assert graph.values(np.zeros((1, 2))).tolist() == [[0, 6]]


def test_distance_counts_excess_disjoint_and_weights():
    pool = genomes(
        2, (0, 0, 3, 1.0), (1, 0, 3, 3.0), (1, 1, 3, 0.0), (0, 2, 3, 0.0), (1, 0, 4, 0.0), (1, 1, 4, 0.0)
    )
    assert pool.distances(0, np.arange(2), (100, 10, 1)).tolist() == [0, 222]
    assert pool.distances(1, np.arange(2), (100, 10, 1)).tolist() == [222, 0]


def test_crossover_aligns_genes_and_follows_the_fitter_parent():
    for averaging, weights in ((0, {1, 3}), (1, {2})):
        pool = genomes(2, (0, 0, 3, 1.0), (1, 0, 3, 3.0), (0, 1, 3, 7.0), (1, 2, 3, 9.0))
        variation.cross(pool, np.zeros(50, int), np.ones(50, int), averaging, RNG(0))
        assert (pool.present == [True, True, False]).all()
        assert (set(pool.weights[:, 0]), set(pool.weights[:, 1])) == (weights, {7})


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=12), st.integers(0, 200))
def test_offspring_add_up_within_their_bounds(claims, extra):
    total = len(claims) + extra
    counts = share_out(np.array(claims), total)
    assert counts.sum() == total and counts.min() >= 1
    assert counts.max() <= 0.4 * total or int(0.4 * total) * len(claims) < total


def test_offspring_go_by_largest_remainder():
    assert share_out(np.array([3.4, 2.9, 2.2, 1.5]), 10).tolist() == [3, 3, 2, 2]
    assert share_out(np.array([100.0, 2, 1, 0]), 20).tolist() == [8, 7, 4, 1]


def test_graphs_compute_what_their_genes_say():
    neat = grown(Layout(3, 2), activation="tanh", remove_link=0.3)
    pool, inputs = neat.genomes, [0.3, -1.0, 2.0]

    def total(row, node):
        genes = np.flatnonzero(pool.present[row] & (pool.links["target"] == node))
        sources = pool.links["source"][genes]
        values = [[*inputs, 1][at] if at <= 3 else np.tanh(total(row, at)) for at in sources]
        return pool.weights[row, genes] @ np.array(values)

    for row, graph in enumerate(neat.ask()):
        assert graph.is_sound()
        np.testing.assert_allclose(
            graph.values(np.array([inputs]))[0], [total(row, 4), total(row, 5)], atol=1e-4
        )
    assert max(graph.hidden for graph in neat.ask()) > 2


def test_symmetric_graphs_mirror_their_values():
    mirror = GameTask.of(Rules(), ["near"]).mirror
    inputs = RNG(0).normal(size=(5, len(mirror.inputs)))
    for graph in grown(Layout(len(mirror.inputs), 5, mirror=mirror), start_links=0.05).ask():
        assert graph.is_sound()
        images = graph.values(inputs[:, mirror.inputs] * mirror.signs)
        np.testing.assert_allclose(images, graph.values(inputs)[:, mirror.actions], atol=1e-3)


@pytest.mark.parametrize("symmetric", [True, False])
def test_it_starts_from_its_own_graphs_and_keeps_their_symmetry(symmetric):
    mirror = GameTask.of(Rules(), ["near"]).mirror
    layout = Layout(len(mirror.inputs), 5, mirror=mirror if symmetric else None)
    graph, inputs = grown(layout).ask()[0], RNG(0).normal(size=(5, layout.inputs))
    assert graph.hidden and Neat.defaults_from(graph, mirror)["symmetric"] == symmetric
    neat = grown(layout, 0)
    neat.start_from(graph)
    assert len(neat.ask()[0].weights) == len(graph.weights)
    np.testing.assert_allclose(neat.ask()[0].values(inputs), graph.values(inputs), atol=1e-4)


def test_max_links_bounds_every_graph():
    mirror = GameTask.of(Rules(), ["few"]).mirror
    graphs = grown(Layout(len(mirror.inputs), 5, mirror=mirror), start_links=0.2, max_links=30).ask()
    assert max(len(graph.weights) for graph in graphs) == 30
