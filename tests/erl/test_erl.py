"""Evolutionary reinforcement learning: a life, heredity, and the five conditions."""

import numpy as np
import pytest

import ai
from ai.learners.arena import Series, Step
from ai.learners.erl.heredity import Genome, Lineages, stacked
from ai.learners.erl.learner import CONDITIONS, ErlSettings
from ai.learners.erl.life import live
from ai.parallel.pool import Pool
from ai.policies.network import Network
from ai.storage.archive import read_archive, write_archive
from ai.storage.metrics import read_metrics
from ai.training.config import resolve
from ai.training.loop import Training

SMALL = {"algo": "erl", "pop": 16, "eval.maps": 40, "eval.test_maps": 20}
KINDS = ("action", "evaluation", "neutral")


def training(pool=None, init=None, **settings):
    return Training(resolve(SMALL | settings), pool, init)


def adults(run):
    return stacked(run.learner.population())


def newborns(run):
    return stacked(run.learner.genome.networks(run.learner.strategy.ask()))


class Corridor(Series):
    """The one input goes from 1 to 3 in each step. Player p leaves after `lengths[p]` steps."""

    def __init__(self, lengths):
        self.lengths, self.taken = np.array(lengths), []
        self.playing, self.observations = np.arange(len(lengths)), np.ones((len(lengths), 1), np.float32)

    def step(self, actions):
        self.taken.append(dict(zip(self.playing.tolist(), actions.tolist(), strict=True)))
        outcomes, stays = 3 * self.observations, self.lengths[self.playing] > len(self.taken)
        self.playing, self.observations = self.playing[stays], self.observations[stays]
        return Step(outcomes, stays)


def test_a_life_is_reinforce_on_the_rise_of_the_evaluation():
    rng = np.random.default_rng(0)
    actors, evaluators = rng.normal(size=(3, 2, 4)).astype(np.float32), np.float32([[0.5], [-1], [2]])
    series, before = Corridor([4, 1, 6]), actors.copy()
    learned = live(series, actors, evaluators, 0.1, rng)
    expected = before.astype(float)
    for step in series.taken:
        for player, action in step.items():
            probs = np.exp(expected[player].sum(axis=0))
            rise = evaluators[player] * 3 - evaluators[player] * 1
            expected[player] += 0.1 * rise * (np.eye(4)[action] - probs / probs.sum())
    np.testing.assert_allclose(learned, expected, atol=1e-5)
    assert np.array_equal(actors, before)


def test_actions_are_drawn_from_the_softmax():
    shares, series = np.array([0.6, 0.3, 0.1]), Corridor([1] * 20_000)
    actors = np.tile(np.float32([np.log(shares), [500] * 3]), (20_000, 1, 1))
    live(series, actors, np.zeros((20_000, 1), np.float32), 0, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(list(series.taken[0].values())) / 20_000, shares, atol=0.015)


def test_a_good_evaluation_improves_a_random_actor_within_one_life():
    """At the default rate and length of life. The opposite evaluation does harm."""
    run = training(pop=256)
    arena, settings = run.arena, run.learner.settings
    values = {"last_up": 2, "last_down": -2, "here_centre_safe": 2, "standing_ttc": 2}
    good = np.float32([[values.get(name, 0) for name in run.task.interface.inputs]] * 256)
    actors, life, later = newborns(run), arena.new_maps(settings.maps), arena.new_maps(20)

    def frozen_score(weights):
        return arena.probe([Network.from_layers([one]) for one in weights], later).mean()

    def after_a_life(evaluators):
        return frozen_score(live(arena.series(256, life), actors, evaluators, settings.lr, run.learner.rng))

    assert after_a_life(good) > 1.5 * frozen_score(actors)
    assert after_a_life(-good) < 0.7 * frozen_score(actors)


def test_offspring_inherit_the_genome_and_never_what_was_learned():
    run = training(parents=1, add_sigma=1e-6, lr=0.1)
    run.learner.strategy.ask()[:] *= 3e5
    genomes, born = run.learner.strategy.ask().copy(), newborns(run)
    run.advance()
    assert abs(adults(run) - born).max(axis=(1, 2)).min() > 0.01
    to_each_parent = abs(run.learner.strategy.ask()[:, None] - genomes).max(axis=2)
    assert to_each_parent.min(axis=1).max() < 1e-4


def test_a_life_never_sees_the_reward_or_the_neutral_genes():
    plain, other = training(), training(**{"game.reward_row": -7, "game.reward_death": 3})
    other.learner.strategy.ask()[:, other.learner.genome.parts["neutral"]] += 5
    assert plain.advance()["return_mean"] != other.advance()["return_mean"]
    assert np.array_equal(adults(plain), adults(other))


def test_a_generation_shares_its_maps_and_the_next_has_others():
    run, seen = training(maps=3), []
    for _ in range(2):
        run.learner.iterate(0)
        seen.append(run.arena.collect()["map"].reshape(16, 3))
        assert (seen[-1] == seen[-1][0]).all()
    assert len(np.unique(seen)) == 6


@pytest.mark.parametrize(
    ("condition", "learns", "inherits"),
    [("erl", True, True), ("evolution", False, True), ("learning", True, False), ("fixed", False, False)],
)
def test_conditions(condition, learns, inherits):
    run = training(condition=condition)
    run.learner.strategy.ask()[:, -1] = 100  # a mark on a neutral gene
    born = newborns(run)
    first = run.advance()
    assert np.array_equal(adults(run), born) != learns
    assert learns or first["birth_score"] == first["life_score"]
    assert ((run.learner.strategy.ask()[:, -1] > 50) == inherits).all()
    second = run.advance()
    assert [np.isfinite(second[f"constraint/{kind}"]) for kind in KINDS] == [inherits] * 3


def test_the_random_condition_plays_each_action_alike():
    row = training(condition="random", pop=256, maps=10).advance()
    shares = [value for name, value in row.items() if name.startswith("action/")]
    np.testing.assert_allclose(shares, 0.2, atol=0.01)
    assert row["birth_score"] == row["life_score"] == pytest.approx(row["score_mean"])


@pytest.mark.parametrize("more", [{}, {"eval.keep": "luckiest"}, {"env": "CartPole-v1"}])
def test_the_random_condition_saves_a_model_that_plays_at_random(more):
    first = ai.train(settings=SMALL | more, condition="random", steps=1, workers=1)
    played = ai.evaluate(first.run, 20, bank="test", workers=1)
    assert played.mean == first.test_score
    counts = played.episodes["actions"].sum(axis=0)
    np.testing.assert_allclose(counts / counts.sum(), 1 / len(counts), atol=0.08)
    assert ai.train(resume=first.run, steps=2 * first.steps, workers=1).test_score == first.test_score


def test_the_scores_at_birth_and_after_life_are_of_the_frozen_networks():
    run = training(lr=0.5)
    born = [Network.from_layers([weights]) for weights in newborns(run)]
    row = run.advance()
    maps = run.arena.first_map + run.arena.maps_used - 16 + np.arange(16)[:, None]
    assert row["birth_score"] == run.arena.probe(born, maps).mean()
    assert row["life_score"] == run.arena.probe(run.learner.population(), maps).mean() != row["birth_score"]
    assert any(np.array_equal(run.best.policy.layers()[0], adult) for adult in adults(run))


def test_genes_held_in_place_change_slower_than_neutral_ones_and_driven_ones_faster():
    genome = Genome(12, 1, None)
    lineages = Lineages(ErlSettings(pop=128).breeding(), genome, np.random.default_rng(0))
    for _ in range(120):
        driven, held = (lineages.ask()[:, genome.parts[kind]] for kind in KINDS[:2])
        fitness = 0.5 * driven.sum(axis=1) - (held**2).sum(axis=1)
        rates = lineages.rates(fitness)
        lineages.tell(fitness)
    assert 4 * rates["evaluation"] < rates["neutral"] < rates["action"] / 4


def test_without_selection_a_single_line_changes_by_one_mutation_a_generation():
    genome = Genome(400, 4, None)
    lineages = Lineages(ErlSettings(pop=2, parents=1).breeding(), genome, np.random.default_rng(0))
    for _ in range(80):
        lineages.tell(np.array([1.0, 0.0]))
    assert lineages.rates(np.array([1.0, 0.0]))["action"] == pytest.approx(1, abs=0.1)


def test_permuted_actions_give_each_life_its_own_wiring():
    run = training(pop=200, condition="evolution", permute_actions=True)
    born = newborns(run)
    run.advance()
    np.testing.assert_array_equal(np.sort(adults(run), axis=2), np.sort(born, axis=2))
    plays_up_as = (adults(run)[:, :, :1] == born).all(axis=1).argmax(axis=1)
    assert np.bincount(plays_up_as, minlength=5).min() > 20


def test_the_late_score_is_of_the_last_quarter_of_a_life():
    run = training(maps=8)
    late = run.learner.iterate(0)["late_score"]
    assert late == run.arena.collect()["score"].reshape(16, 8)[:, 6:].mean()


def test_it_learns_the_game():
    run = training(pop=64, steps=600_000)
    while not run.done:
        run.advance()
    assert ai.evaluate(run.best, 100, workers=1).mean > 15


@pytest.mark.parametrize(
    "settings",
    [*({"condition": name} for name in CONDITIONS), {"env": "CartPole-v1"}, {"shared_maps": False}],
)
def test_a_checkpoint_continues_exactly(settings, tmp_path):
    unbroken, resumed = training(**settings), training(**settings)
    for _ in range(2):
        unbroken.advance()
    write_archive(tmp_path / "saved.npz", "checkpoint", unbroken.get_checkpoint())
    resumed.set_checkpoint(read_archive(tmp_path / "saved.npz", "checkpoint", 10**9))
    for _ in range(2):
        rows = [run.advance() | {"seconds": 0, "steps_per_second": 0} for run in (unbroken, resumed)]
        np.testing.assert_equal(*rows)
    assert np.array_equal(adults(unbroken), adults(resumed))


def test_workers_change_no_result():
    with Pool(2) as pool:
        runs = training(), training(pool)
        for _ in range(3):
            assert len({run.advance()["life_score"] for run in runs}) == 1
    assert np.array_equal(*map(adults, runs))


def test_a_run_logs_its_figures_and_can_start_another(cli):
    tiny = (
        "train",
        "--algo",
        "erl",
        "--steps",
        20_000,
        "--set",
        "pop=16",
        "--workers",
        1,
        "--no-tensorboard",
    )
    first = ai.train(settings=SMALL, steps=20_000, workers=1, tensorboard=False)
    assert {"birth_score", "life_score", *(f"constraint/{kind}" for kind in KINDS)} <= {
        *read_metrics(first.run)
    }
    second = training(init=first.model, symmetric=False)
    np.testing.assert_allclose(newborns(second)[0], first.model.policy.layers()[0], atol=1e-6)
    assert cli(*tiny, "--init", first.run, "--json").json["algo"] == "erl"
    cli(*tiny, "--init", first.run, "--set", "condition=learning").assert_refused("inherited", "--init")


def test_a_model_with_hidden_layers_is_refused():
    run = training()
    deep = Network.from_layers([np.zeros((run.arena.inputs + 1, 3)), np.zeros((4, run.arena.actions))])
    with pytest.raises(ai.InputError, match="without hidden layers"):
        run.learner.start_from(deep)


@pytest.mark.parametrize("setting", ["condition=lamarck", "lr=0", "maps=1"])
def test_bad_settings_are_refused(cli, setting, tmp_path):
    cli("train", "--algo", "erl", "--set", setting).assert_refused(setting.partition("=")[0])
    assert not list(tmp_path.iterdir())
