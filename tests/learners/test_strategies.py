import numpy as np
import pytest
from problems import ellipsoid, evaluations, our_cmaes, our_generation, sphere
from scipy.stats import kstest

from ai.learners.cmaes import CmaEs
from ai.learners.es import Es
from ai.learners.ga import Ga
from ai.learners.parts import fitness
from ai.learners.parts.layout import Layout
from ai.learners.parts.noise import standard_normal
from ai.tasks.crossy.task import GameTask
from crossy import InputError, Rules


def strategy(kind, size=6, **settings):
    return kind(kind.Settings.parse(settings), Layout(size - 1, 1), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("function", "dimensions", "covariance", "published"),
    [(ellipsoid, 20, "diagonal", 5400), (sphere, 40, "full", 6000), (ellipsoid, 40, "full", 48_000)],
)
def test_cmaes_needs_the_published_evaluations(function, dimensions, covariance, published):
    cmaes = our_cmaes(dimensions, covariance, seed=0)
    assert evaluations(lambda: our_generation(cmaes, function)) == pytest.approx(published, rel=0.2)


def test_full_covariance_does_not_care_about_rotation():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    full, diagonal = (our_cmaes(8, covariance, 0) for covariance in ("full", "diagonal"))
    needed = [
        evaluations(lambda s=s: our_generation(s, lambda x: ellipsoid(x @ turn)), 9000)
        for s in (full, diagonal)
    ]
    assert needed[0] < 4500 < 9000 <= needed[1]


def test_the_axis_ratio_does_not_care_about_rotation():
    turn, cmaes = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0], our_cmaes(8, "full", 0)
    evaluations(lambda: our_generation(cmaes, lambda x: ellipsoid(x @ turn)))
    assert 600 < cmaes.axis_ratio < 1800  # the ellipsoid's is 1,000


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_cmaes_stays_bounded_where_larger_weights_never_do_worse(covariance):
    cmaes, noise = strategy(CmaEs, pop=32, covariance=covariance), np.random.default_rng(1)
    for _ in range(1500):
        points = cmaes.ask()
        assert abs(points).max() < 2000
        cmaes.tell(points[:, 0] / points[:, 0].std() + noise.normal(0, 1, 32))
    assert cmaes.mean[0] > 10


def test_covariance_is_chosen_by_size():
    assert [strategy(CmaEs, size).full for size in (100, 101)] == [True, False]


@pytest.mark.parametrize("kind", [CmaEs, Es, Ga])
def test_strategies_climb(kind):
    searcher = strategy(kind)
    for _ in range(200):
        searcher.tell(-sphere(searcher.ask() - 1))
    np.testing.assert_allclose(searcher.ask().mean(axis=0), 1, atol=0.35)


@pytest.mark.parametrize("kind", [CmaEs, Es, Ga])
@pytest.mark.parametrize("values", [[3.0] * 8, [np.nan] * 8, [np.nan, 1, 2, np.inf, -np.inf, 1, 1, 0]])
def test_equal_or_nan_fitness_leaves_weights_finite(kind, values):
    searcher = strategy(kind, pop=8)
    for _ in range(50):
        assert np.isfinite(searcher.ask()).all()
        searcher.tell(fitness.finite(np.array(values)))


def test_ties_share_a_rank_and_nan_comes_last():
    assert fitness.centred_ranks(fitness.finite(np.array([5, np.nan, 1, 5, 1]))).tolist() == [
        0.375, -0.5, -0.125, 0.375, -0.125,
    ]  # fmt: skip
    assert not fitness.centred_ranks(np.ones(5)).any()


def test_es_mirrors_its_pairs_and_decays_its_weights():
    es = strategy(Es, pop=8, lr=0.1, weight_decay=0.5)
    es.mean[:] = 2
    asked = es.ask()
    np.testing.assert_allclose(asked[:4] + asked[4:], 4, atol=1e-6)
    es.tell(np.zeros(8))
    np.testing.assert_allclose(es.centre(), 1.9, atol=1e-4)


def test_ga_elites_come_from_the_scored_generation_if_above_the_threshold():
    ga = strategy(Ga, pop=6, elites=3, elite_threshold=4.5)
    scored = ga.ask().copy()
    assert ga.tell(np.array([1.0, 6, 2, 5, 4, 3]))["elites"] == 2
    assert (ga.ask()[:2] == scored[[1, 3]]).all()
    assert not (ga.ask()[2:, None] == scored).all(axis=2).any()


def test_ga_softmax_is_of_z_scores():
    ga, values = strategy(Ga, selection="softmax", temperature=1), np.array([1.0, 2, 6])
    odds = np.exp((values - values.mean()) / values.std())
    np.testing.assert_allclose(ga.selection_weights(1000 * values + 7), odds / odds.sum())


@pytest.mark.parametrize(("crossover", "share"), [("weighted", 0.75), ("uniform", 0.5)])
def test_ga_genes_come_from_parents_by_weight(crossover, share):
    ga = strategy(Ga, 4000, pop=2, parents=2, crossover=crossover)
    ga.genomes[:] = [[0], [1]]
    children = ga._cross(np.array([0.25, 0.75]), 40)
    mixed = children[children.std(axis=1) > 0]
    assert set(np.unique(children)) == {0, 1}
    np.testing.assert_allclose(mixed.mean(axis=1), share, atol=0.04)


def test_ga_mutations_have_their_own_rates():
    ones = np.ones((4, 5000), np.float32)
    scaled = strategy(Ga, 5000, add_rate=0, scale_rate=0.2, scale_sigma=0.5)._mutate(ones.copy(), 1)
    added = strategy(Ga, 5000, add_rate=0.6, add_sigma=2)._mutate(ones.copy(), 1)
    assert ((scaled != 1).mean(), np.log(scaled[scaled != 1]).std()) == pytest.approx((0.2, 0.5), rel=0.05)
    assert ((added != 1).mean(), added[added != 1].std()) == pytest.approx((0.6, 2), rel=0.05)


def test_ga_mutates_more_when_the_best_is_near_the_mean():
    spreads = []
    for values in ([10, 10, 10, 10.1], [1, 1, 1, 10]):
        ga = strategy(Ga, 1000, pop=4, elites=0, boost=5, add_sigma=0.1)
        ga.genomes[:] = 0
        ga.tell(np.array(values, float))
        spreads.append(ga.ask().std())
    assert spreads == pytest.approx([0.5, 0.1], rel=0.1)


def test_ga_holds_the_maps_from_a_fall_until_recovery():
    ga = strategy(Ga, pop=4, hold_maps_after=0.3)
    held = [ga.tell(np.full(4, mean))["maps_held"] for mean in (100.0, 90, 50, 55, 80, 70)]
    assert held == [False, False, True, True, False, False]


PLAYED = np.rec.fromarrays(
    np.array([[[4, 2], [0, 1]], [[2, 4], [3, 1]], [[1, 0], [0, 0]], [[1, 2], [1, 1]]], float),
    names=["score", "time", "waiting", "end"],
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("score", [[4, 2], [0, 1]]),
        ("score_per_time", [[2, 0.5], [0, 1]]),
        ("score_minus_time", [[2, -2], [-3, 0]]),
        ("clipped", [[2, 0], [0, 0]]),
        ("squared", [[14, 0], [0, 0]]),
        ("normalised", [0.6, 0]),
    ],
)
def test_named_fitnesses(name, expected):
    np.testing.assert_allclose(fitness.FITNESSES[name](PLAYED), expected)


def test_weighted_fitness_changes_at_given_generations():
    ends = ("none", "car", "idle")
    weights = fitness.parse_weights(["car@5:-20", "score:2", "time:-1", "waiting:-.5", "car:-3"], ends)
    assert fitness.weighted(PLAYED, weights, ends, 4).tolist() == [[2.5, 0], [-6, -2]]
    assert fitness.weighted(PLAYED, weights, ends, 5).tolist() == [[-14.5, 0], [-23, -19]]
    with pytest.raises(InputError, match="did you mean 'car'"):
        fitness.parse_weights(["cars:1"], ends)


@pytest.mark.parametrize("hidden", [(), (6,), (5, 4)])
def test_a_symmetric_layout_mirrors_its_values(hidden):
    mirror, rng = GameTask.of(Rules(), ["near"]).mirror, np.random.default_rng(0)
    layout = Layout(len(mirror.inputs), 5, hidden, mirror=mirror)
    vector, inputs = rng.normal(size=layout.size), rng.normal(size=(9, layout.inputs))
    [network] = layout.networks(vector[None])
    images = network.values(inputs[:, mirror.inputs] * mirror.signs)
    np.testing.assert_allclose(images, network.values(inputs)[:, mirror.actions], atol=1e-3)
    np.testing.assert_allclose(layout.vector(network), vector, atol=1e-6)
    assert layout.size < 0.7 * len(network.parameters)


def test_cmaes_draws_independent_standard_normals():
    drawn = standard_normal(np.random.default_rng(0), 3, 20_001)
    assert kstest(drawn.ravel(), "norm").pvalue > 0.01
    halves = drawn.ravel()[:30_001], drawn.ravel()[30_002:]  # the cosines and sines of the same pairs
    assert abs(np.corrcoef(np.square(halves))[0, 1]) < 0.02
