import itertools
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import ai
from ai.analysis.trees import student as students
from ai.analysis.trees.distill import _VALIDATION_MAPS, distill, enrol
from ai.analysis.trees.game.entries import SURVIVES
from ai.analysis.trees.refining import Prunings, grow, realign
from ai.analysis.trees.samples import Binning, FittingData, play
from ai.analysis.trees.verify import verify
from ai.policies.network import Network
from ai.policies.tree import Split, Tree
from ai.tasks.crossy.task import GameTask
from ai.tasks.gymnasium.task import GymTask
from ai.tasks.model import Model
from ai.training.banks import TRAINING_MAPS, bank, first_training_map
from ai.training.evaluation import prepare
from crossy import FEATURES, Rules

SMALL = {"rounds": 6, "samples": 3000, "workers": 1}
TINY = ("--rounds", 2, "--samples", 1000, "--workers", 1)


@pytest.fixture(scope="module", autouse=True)
def _short_validations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(_VALIDATION_MAPS, True, 20)
        yield


@pytest.fixture(scope="module")
def plain():
    return distill("champion", **SMALL)


@pytest.fixture(scope="module")
def safe():
    return distill("champion", safe=True, **SMALL)


def test_a_tree_learns_from_the_champion(plain):
    assert plain.tree.leaves <= 600
    assert plain.test.mean > 100  # reflex scores 13


def test_repairs_prove_the_tree_and_lower_the_score_on_no_map(plain, safe):
    assert verify(safe.model).proved
    assert safe.tree.leaves - safe.repairs == plain.tree.leaves
    assert (safe.test.scores >= plain.test.scores).all()
    assert safe.test.mean > plain.test.mean


def avoidable_deaths(model, steps):
    envs, deaths = gymnasium.make_vec("crossy:Crossy-v0", 500), 0
    observations, flags = envs.reset(seed=0)[0], [FEATURES.index(name) for name in SURVIVES]
    while steps > 0:
        before = observations
        observations, _, terminated, truncated, info = envs.step(model.act(before))
        steps -= 500 - (terminated | truncated).sum()  # the step after an ending is only a reset
        if terminated.any():
            deaths += (before[terminated & (info["end"] != "idle")][:, flags] > 0).any(axis=1).sum()
    return deaths


def test_a_proved_tree_makes_no_avoidable_fatal_move_in_two_million_steps(plain, safe):
    assert avoidable_deaths(plain.model, 200_000) > 0
    assert avoidable_deaths(safe.model, 2_000_000) == 0


@pytest.mark.parametrize(("leaves", "extra"), [(1, ()), (12, ()), (5, ("--safe",)), (30, ("--safe",))])
def test_the_command_keeps_to_max_leaves_and_reports_the_file(cli, leaves, extra):
    result = cli(
        "distill", "champion", "--out", "t.npz", "--max-leaves", leaves, "--json", *TINY, *extra
    ).json
    assert leaves / 2 < result["leaves"] == ai.load("t.npz").policy.leaves <= leaves
    assert result["test_score"] == ai.evaluate("t.npz", bank="test", workers=1).mean
    assert not extra or verify("t.npz").proved


def test_a_seed_gives_one_tree_and_it_prints_as_rules(cli):
    first, again, other = (cli("distill", "reflex", "--seed", seed, *TINY).out for seed in (0, 0, 1))
    assert first == again.replace("tree-2.npz", "tree.npz")
    assert first.startswith("if ") and first.split()[1] in FEATURES and "teacher_score" in first
    assert other.startswith(cli("distill", "tree-3.npz", "--rules").out)  # a default name replaces no model


def test_the_number_of_workers_changes_nothing():
    one, two = (distill("reflex", rounds=1, samples=400, workers=workers) for workers in (1, 2))
    assert one.tree.root == two.tree.root
    assert one.to_json() == two.to_json()


def test_the_steps_before_an_ending_are_those_of_its_own_episode():
    batch = GameTask.of(Rules(idle_limit=3), ["idle"]).batch(1, range(100))
    _, lasts = play(batch, lambda seen: np.eye(5)[[4]], count=24, every=1)
    assert lasts.ravel() == pytest.approx([0, 1 / 3, 2 / 3] * 2)


def test_the_tree_plays_without_scikit_learn(cli, plain, monkeypatch):
    plain.model.save("given.npz")
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.setitem(sys.modules, "sklearn.tree", None)
    assert cli("evaluate", "given.npz", "--maps", 5, "--workers", 1, "--json").json["mean"] > 0
    cli("distill", "champion").assert_refused("trees")


def test_the_teacher_plays_once_and_samples_are_weighted_by_its_gap(monkeypatch):
    players, seen, weights = [], [], []
    play, fit = students.play, DecisionTreeClassifier.fit

    def noted_play(batch, values, *rest):
        players.append(type(values.__self__))
        seen.append(play(batch, values, *rest)[0])
        return seen[-1], seen[-1][:0]

    def noted_fit(self, *data, sample_weight):
        weights.append(sample_weight)
        return fit(self, *data, sample_weight=sample_weight)

    monkeypatch.setattr(students, "play", noted_play)
    monkeypatch.setattr(DecisionTreeClassifier, "fit", noted_fit)
    student = enrol(*prepare("champion"), samples=500)
    for _ in range(3):
        student.advance()
    values = ai.load("champion").values(np.concatenate(seen))
    assert players == [Model, Model, Tree, Tree, Tree, Tree]  # a round has two shards
    assert np.array_equal(weights[-1], values.max(axis=1) - values.min(axis=1))


def test_the_gate_picks_the_round_and_test_maps_come_last(monkeypatch):
    played, maps_taken = [], []
    play, batch = GameTask.play, GameTask.batch

    def noted_play(self, policies, maps, pool):
        episodes = play(self, policies, maps, pool)
        played.append((maps[0], episodes["score"].mean()))
        return episodes

    def noted_batch(self, count, maps):
        maps_taken.append(maps.start)
        return batch(self, count, maps)

    trees = iter([Tree.of(action, len(FEATURES), 5) for action in (4, 0, 2)])  # only up scores
    monkeypatch.setattr(students.Student, "tree_of", lambda self, root: Tree.of(0, len(FEATURES), 5))
    advance = students.Student.advance
    monkeypatch.setattr(students.Student, "advance", lambda self, threads: advance(self) and next(trees))
    monkeypatch.setattr(GameTask, "play", noted_play)
    monkeypatch.setattr(GameTask, "batch", noted_batch)
    result = distill("reflex", rounds=3, samples=200, seed=3, workers=1)
    assert result.tree.root == 0
    assert result.model.about["best_eval"] == played[2][1] > 0
    assert [first for first, _ in played] == [*[bank("validation", 1)[0]] * 4, *[bank("test", 1)[0]] * 2]
    assert maps_taken == [first_training_map(3), first_training_map(3) + TRAINING_MAPS // 2]


def pole_model(weights):
    layer = np.column_stack([np.zeros(5), [*weights, 0]])
    return Model(Network.from_layers([layer]), GymTask.of("CartPole-v1").interface)


def test_a_gymnasium_model_is_distilled(cli, monkeypatch):
    monkeypatch.setattr(GymTask, "step_limit", 100)  # random play lasts about 22 steps
    pole_model([0.1, 0.3, 3, 1]).save("pole.npz")
    result = cli("distill", "pole.npz", "--max-leaves", 20, "--json", *TINY).json
    assert result["test_score"] > 0.9 * result["teacher_score"] == 90
    assert "action 1  # leaf" in cli("distill", "tree.npz", "--rules").out
    cli("distill", "pole.npz", "--safe").assert_refused("--safe", "CartPole-v1")


def test_a_teacher_without_preferences_gives_one_leaf():
    assert distill(pole_model([0, 0, 0, 0]), samples=100, workers=1).tree.root == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("planner",), "trained model"),
        (("random",), "trained model"),
        (("reflex", "--max-leaves", 0), "--max-leaves"),
        (("reflex", "--max-leaves", "1e9"), "--max-leaves"),
        (("reflex", "--max-leaves", 4, "--safe"), "--max-leaves"),
        (("reflex", "--safe", "--set", "mix=default,hard"), "one set of rules"),
        (("reflex", "--out", "tree.csv"), ".npz"),
        (("reflex", "--rounds", 0), "--rounds"),
        (("reflex", "--seed", -1), "--seed"),
        (("reflex", "--samples", "1e7", "--rounds", 1000), "GB"),
        (("reflex", "--out", "nowhere/tree.npz"), "nowhere"),
        (("reflex", "--rules"), "only a tree"),
        (("reflex", "--rules", "--safe"), "--rules"),
    ],
)
def test_bad_input_is_refused_and_creates_nothing(cli, words, cause):
    cli("distill", *words).assert_refused(cause)
    assert not list(Path().iterdir())


def test_no_model_but_an_earlier_output_is_replaced(cli):
    run = Path(shutil.copytree(Path(__file__).parents[1] / "stored" / "0.1.0" / "ga", "run"))
    shutil.copy(run / "best.npz", "teacher.npz")
    cli("distill", "teacher.npz", "--out", "teacher.npz").assert_refused("input")
    cli("distill", "run", "--out", run / "best.npz").assert_refused("input")
    cli("distill", "reflex", "--out", run / "best.npz").assert_refused("own files")
    assert Path("teacher.npz").read_bytes() == (run / "best.npz").read_bytes()


def cautious(observations):
    return np.where(observations[:, FEATURES.index("survives_up")] > 0, 0, 4)


@pytest.mark.parametrize("form", ["function", "onnx"])
def test_a_users_own_agent_is_distilled(form):
    teacher = cautious if form == "function" else ai.export("reflex", "reflex.onnx")
    result = distill(teacher, "tree.npz", rounds=2, samples=1000, workers=1)
    assert result.test.mean > 0.9 * result.teacher_test.mean > 3
    assert ai.evaluate("tree.npz", bank="test", workers=1).mean == result.test.mean


def test_a_teacher_with_its_own_inputs_gives_a_tree_that_needs_no_code():
    interface = GameTask.of(Rules(), [lambda seen: {"go": 1.0 - cautious(seen)}]).interface
    teacher = Model(Network.from_layers([np.array([[1, 0, 0, 0, -1], [0] * 5])]), interface)
    result = distill(teacher, "tree.npz", rounds=2, samples=1000, workers=1)
    assert result.test.scores.tolist() == result.teacher_test.scores.tolist()
    assert ai.load("tree.npz").interface.inputs == ("survives_up",)


def test_a_teacher_of_the_grid_gives_a_tree_of_its_cells(cli):
    interface = GameTask.of(Rules(), ["grid"]).interface
    layer = np.random.default_rng(0).normal(size=(len(interface.inputs) + 1, 5))
    Model(Network.from_layers([layer]), interface).save("grid.npz")
    result = cli("distill", "grid.npz", "--max-leaves", 8, "--rounds", 1, "--samples", 300, "--json").json
    assert result["test_score"] == ai.evaluate("tree.npz", bank="test", workers=1).mean
    assert cli("distill", "tree.npz", "--rules").out.startswith("if grid_")
    cli("distill", "grid.npz", "--safe").assert_refused("grid", "--safe")
    cli("verify", "tree.npz").assert_refused("grid")


class Forgetful:
    act = staticmethod(cautious)

    def reset(self):
        pass


def test_teachers_that_no_tree_can_copy_are_refused():
    with pytest.raises(ai.InputError, match="memory"):
        distill(Forgetful())
    with pytest.raises(ai.InputError, match="continuous"):
        distill(Model(Network.from_layers([np.zeros((4, 1))]), GymTask.of("Pendulum-v1").interface))


def test_thresholds_decide_exactly_as_the_fitted_tree_does():
    generator = np.random.default_rng(0)
    neighbours = 1 + generator.integers(6, size=3000) * np.finfo(np.float32).eps
    seen = np.column_stack([neighbours, generator.normal(size=3000), generator.choice([-3e38, 3e38], 3000)])
    grid = Binning.of(seen := seen.astype(np.float32), [0, 1, 2])
    fitted = DecisionTreeClassifier(random_state=0).fit(grid.levels(seen), generator.integers(2, 5, 3000))
    tree = Tree.of(grid.on_observations(students.from_classifier(fitted)), 3, 5)
    edges = np.column_stack([generator.choice(own, 3000) for own in grid.thresholds])
    probes = np.concatenate([seen, edges, np.nextafter(edges, np.float32(np.inf))])
    assert grid.levels(seen)[:, 0].max() == 5
    assert np.array_equal(tree.act(probes), fitted.predict(grid.levels(probes)))


def samples_of(levels, regrets):
    return FittingData(
        np.asfortranarray(levels, np.uint8), regrets.argmin(axis=1), np.ptp(regrets, axis=1), regrets
    )


def regret(root, samples):
    actions = Tree.of(root, samples.levels.shape[1], samples.regrets.shape[1]).act(samples.levels)
    return samples.regrets[np.arange(len(actions)), actions].sum()


def every_pruning(node):
    yield from range(3)
    if isinstance(node, Split):
        for low, high in itertools.product(every_pruning(node.low), every_pruning(node.high)):
            yield node._replace(low=low, high=high)


def test_pruning_finds_the_least_regret_for_each_size():
    generator = np.random.default_rng(1)
    samples = samples_of(generator.integers(4, size=(60, 3)), generator.random((60, 3)))
    root = Split(0, 1, Split(1, 1, Split(2, 0, 0, 0), 0), Split(2, 1, 0, 0))
    tried = [(Tree.of(one, 3, 3).leaves, regret(one, samples)) for one in every_pruning(root)]
    for leaves in range(1, 7):
        least = min(cost for size, cost in tried if size <= leaves)
        assert regret(Prunings.of(root, samples).tree(leaves), samples) == pytest.approx(least)


def test_realigning_and_growing_recover_a_hidden_rule():
    levels = np.random.default_rng(2).integers(10, size=(2000, 4))
    best = np.where(levels[:, 2] <= 3, 1, np.where(levels[:, 0] <= 7, 0, 2))
    samples = samples_of(levels, 1.0 - np.eye(3)[best])
    root = realign(Split(1, 5, 0, 1), samples)
    assert root == Split(2, 3, 1, 0)
    assert grow(root, samples, price=1.0, depth=1) == root
    assert Prunings.of(grow(root, samples, 1.0, 5), samples).tree(9) == Split(2, 3, 1, Split(0, 7, 0, 2))
