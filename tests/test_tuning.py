import csv
import json
import sys
from pathlib import Path

import pytest

import ai
from ai.experiments.tuning import trials as trial_module
from ai.experiments.tuning.sampling import propose
from ai.experiments.tuning.search import tune
from ai.experiments.tuning.spaces import DEFAULT_SPACES, Range, default_space, read_space, varied
from ai.experiments.tuning.trials import Trial, pruning_bars
from ai.learners import LEARNERS
from ai.tasks.base import Task
from ai.tasks.crossy.defaults import DEFAULTS
from ai.training.banks import bank
from ai.training.config import resolve

SPACE = {"add_sigma": {"low": 0.05, "high": 1, "log": True}, "parents": [1, 2, 4]}
TINY = {"steps": 20_000, "pop": 8, "drills": 0, "eval.maps": 40, "eval.test_maps": 10}
WORDS = ["--algo", "ga", "--workers", 1, "--maps", 10, *(f"--set={key}={TINY[key]}" for key in TINY)]
OWN_LEARNER = """
import ai

class Own(ai.Strategy):
    class Settings(ai.VectorSettings):
        fate: str = "fine"

    def ask(self):
        if self.settings.fate == "=raise":
            raise KeyError("as asked")
        return self.rng.normal(size=(self.settings.pop, self.layout.size))

    def tell(self, fitness):
        pass
"""


def search(**more):
    usual = {"algo": "ga", "space": SPACE, "settings": TINY, "maps": 10, "workers": 1, "final_seeds": 0}
    return tune(**usual | more)


def rows(path):
    with Path(path).open(newline="") as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def space_file(space):
    Path("space.json").write_text(space if isinstance(space, str) else json.dumps(space))
    return "space.json"


@pytest.mark.parametrize("env", ["Crossy-v0", "CartPole-v1"])
@pytest.mark.parametrize("algo", LEARNERS)
def test_each_learner_has_a_valid_default_space(algo, env):
    base = resolve({"algo": algo, "env": env})
    space, tried = default_space(base, {}), []
    assert space.keys() == DEFAULT_SPACES[algo].keys()
    for name, values in space.items():
        low, *_, high = sorted(values) if isinstance(values, list) else (values.low, values.high)
        assert low <= base.learner[name] <= high
    for number in range(5):
        tried.append(Trial(number=number, settings=propose(space, "random", 0, [], tried)))
        assert tried[-1].settings.items() <= varied(base, tried[-1].settings).learner.items()


def test_the_winners_config_trains_the_very_model_that_was_scored(cli):
    found = cli("tune", *WORDS, "--space", space_file(SPACE), "--trials", 3, "--no-test", "--json").json
    table = rows(found["trials"])
    assert table == rows("runs/tune/ga/trials.csv")
    assert found["dev_score"] == max(float(row["score"]) for row in table)
    assert found["best"]["add_sigma"] == float(table[found["best_trial"]]["add_sigma"])
    run = cli("train", "--config", found["config"], "--workers", 1, "--no-tensorboard", "--json").json["run"]
    assert ai.evaluate(run, 10, bank="dev", workers=1).mean == found["dev_score"]
    assert len(ai.runs()) == 1  # a study is not listed as a run


@pytest.mark.parametrize("sampler", ["random", "grid", "tpe"])
def test_a_continued_study_repeats_no_trial_and_equals_an_unbroken_one(sampler):
    space = SPACE | {"add_sigma": SPACE["add_sigma"] | {"points": 4}}
    whole = rows(search(space=space, sampler=sampler, trials=11, logdir="whole").trials)

    def press_ctrl_c(study, trial):
        if trial.number == 5:
            raise KeyboardInterrupt

    search(space=space, sampler=sampler, trials=3)
    with pytest.raises(ai.Interrupted, match="crossy tune --resume runs"):
        tune(resume="ga/latest", trials=11, workers=1, observers=[press_ctrl_c])
    ran = []
    result = tune(resume=True, workers=1, observers=[lambda study, trial: ran.append(trial.number)])
    assert ran == [6, 7, 8, 9, 10]
    assert rows(result.trials) == whole
    assert len({(row["add_sigma"], row["parents"]) for row in whole}) == 11


@pytest.mark.parametrize("sampler", ["random", "grid", "tpe"])
def test_a_small_space_is_tried_once_and_no_more(sampler):
    space = {"parents": {"low": 1, "high": 3}, "hidden": [[], [4], "4"]}
    table = rows(search(space=space, sampler=sampler, trials=20).trials)
    expected = [(hidden, parents) for hidden in ("[4]", "[]") for parents in "123"]
    assert sorted((row["hidden"], row["parents"]) for row in table) == expected


def test_tpe_moves_toward_good_settings():
    space, tried = {"x": Range(low=0, high=1)}, []
    for number in range(40):
        settings = propose(space, "tpe", 0, tried, [])
        score = -abs(settings["x"] - 0.8)
        tried.append(Trial(number=number, settings=settings, state="complete", score=score))
    assert sum(trial.score > -0.15 for trial in tried[20:]) >= 12  # chance gives 6


def test_pruned_trials_stop_early_and_only_below_the_bar():
    table = rows(search(trials=12, sampler="random").trials)
    pruned = [row for row in table if row["state"] == "pruned"]
    assert pruned and all(int(row["steps"]) < 0.8 * TINY["steps"] and not row["score"] for row in pruned)
    first = [Trial(number=0, settings={}, stages=[float(row["score_at_25%"])]) for row in table[:4]]
    for row in table[4:8]:
        assert (not row["score_at_50%"]) == (float(row["score_at_25%"]) < pruning_bars(first)[0])
    unpruned = rows(search(trials=8, sampler="random", prune=False).trials)
    assert {row["state"] for row in unpruned} == {"complete"}
    for row, same in zip(table, unpruned, strict=False):
        assert row["score"] in ("", same["score"])


def test_only_the_closing_runs_see_the_test_maps(monkeypatch):
    play, final, seen = Task.play, trial_module.Training, []
    configs = []

    def noting_play(self, policies, maps, pool=None):
        if bank("test", 1)[0] in maps:
            seen.append(configs[-1])
        return play(self, policies, maps, pool)

    monkeypatch.setattr(Task, "play", noting_play)
    monkeypatch.setattr(trial_module, "Training", lambda one, init: configs.append(one) or final(one))
    assert search(trials=2).comparison is None
    assert not seen
    result = tune(resume=True, final_seeds=2, workers=1)
    sigmas = (result.best["add_sigma"], resolve({"algo": "ga"}).learner["add_sigma"])
    expected = [(seed, sigma, TINY["steps"]) for seed in (1, 2) for sigma in sigmas]
    assert [(one.run.seed, one.learner["add_sigma"], one.run.steps) for one in seen] == expected
    assert tune(resume=True, workers=1) == result and len(seen) == 4
    default = ai.train("ga", settings=TINY, seed=2, workers=1, tensorboard=False)
    assert result.comparison.defaults[1] == default.test_score


def test_each_new_winner_is_tested_on_unused_seeds_and_maps():
    first = search(trials=1, final_seeds=2)
    state = json.loads((first.study / "study.json").read_text())
    state["trials"][0]["score"] = -1  # so that the next trial wins
    (first.study / "study.json").write_text(json.dumps(state))

    def press_ctrl_c(study, trial):
        raise KeyboardInterrupt

    summary = (first.study / "summary.json").read_text()
    with pytest.raises(ai.Interrupted):
        tune(resume=True, trials=2, workers=1, observers=[press_ctrl_c])
    assert (first.study / "summary.json").read_text() == summary
    second = tune(resume=True, workers=1).comparison
    assert (first.comparison.seeds, second.seeds) == ([1, 2], [3, 4])
    maps = bank("test", 20)[10:]
    default = ai.train("ga", settings=TINY, seed=3, workers=1, tensorboard=False).run
    assert second.maps == (maps[0], maps[-1])
    assert second.defaults[0] == ai.evaluate(default, maps, workers=1).mean


def test_a_space_in_yaml_and_any_letter_case():
    Path("space.yml").write_text("# wide\nAdd_Sigma: {low: 1e-2, high: 1, log: true}\nparents: [1, 2]\n")
    space = read_space("space.yml", resolve({"algo": "GA"}), {})
    assert space == {"add_sigma": Range(low=0.01, high=1, log=True), "parents": [1, 2]}


def test_own_inputs_reach_every_trial():
    Path("own.py").write_text("def ones(observations):\n    return {'one': observations[:, 0] * 0 + 1}\n")
    result = search(trials=1, inputs="near,own.py:ones")
    assert result.states["complete"] == 1 and "inputs=near,own.py:ones" in result.command


def test_a_failed_trial_loses_no_other_and_workers_change_nothing():
    Path("own.py").write_text(OWN_LEARNER)
    own = {"algo": "own.py:Own", "space": {"fate": ["fine", "=raise", "good"]}, "sampler": "grid"}
    table = rows(search(**own).trials)
    assert sorted((row["fate"], row["state"], "as asked" in row["error"]) for row in table) == [
        ("'=raise", "failed", True),
        ("fine", "complete", False),
        ("good", "complete", False),
    ]
    assert rows(search(**own, workers=2).trials) == table
    with pytest.raises(ai.InputError, match="--algo own.py:Own"):
        tune(resume=True)
    assert rows(tune("own.py:Own", resume=True, workers=1).trials) == table
    with pytest.raises(ai.RunError, match="as asked"):
        search(algo="own.py:Own", space={"fate": ["=raise"]})
    assert not Path("runs/tune/own/best.json").exists()


def test_an_own_learner_needs_a_space(cli):
    Path("own.py").write_text(OWN_LEARNER)
    cli("tune", "--algo", "own.py:Own").assert_refused("--space")


def test_a_new_study_keeps_the_earlier_one():
    first = search(trials=1)
    before = rows(first.trials)
    second = search(trials=2, seed=1)
    assert rows(first.trials) == before
    assert len(rows(tune(resume=first.study, trials=3, workers=1).trials)) == 3
    assert rows("runs/tune/ga/trials.csv") == rows(second.trials)


def test_a_default_trial_has_a_tenth_of_a_runs_budget(monkeypatch):
    monkeypatch.setitem(DEFAULTS["ga"], "steps", 50_000)
    result = search(space=None, settings={"pop": 8}, trials=1)
    assert json.loads(result.config.read_text())["steps"] == 5_000
    assert result.best.keys() == DEFAULT_SPACES["ga"].keys() - {"pop"}


def test_trials_can_start_from_a_model_that_is_later_gone():
    run = ai.train("ga", settings=TINY, workers=1, tensorboard=False).run
    search(trials=1, init=str(run))
    (run / "best.npz").unlink()
    assert tune(resume=True, trials=2, workers=1).states["complete"] == 2


def test_the_listed_space_is_a_space_file(cli):
    listed = space_file("\ufeff" + cli("tune", "--algo", "ppo", "--list").out.replace("\n", "\r\n"))
    base = resolve({"algo": "ppo"})
    assert read_space(listed, base, {}) == default_space(base, {})


def test_values_that_are_valid_only_together_are_taken():
    space = {"fitness": ["weighted"], "fitness_weights": ["score:1,car:-5"], "game.reward_death": ["-2"]}
    assert read_space(space, resolve({"algo": "ga"}), {})["game.reward_death"] == [-2]


@pytest.mark.parametrize(
    ("space", "said"),
    [
        ('{"parents": [1,]}', "not valid JSON"),
        ('{"parents": [1], "parents": [2]}', "two values"),
        ([], "one object"),
        ({"parent": [1]}, "did you mean 'parents'"),
        ({"parents": []}, "1 to 1,000"),
        ({"parents": 2}, "1 to 1,000"),
        ({"parents": [0]}, "parents cannot be 0"),
        ({"parents": {"low": 1.5, "high": 4}}, "parents cannot be 1.5"),
        ({"add_sigma": {"low": 1, "high": 1}}, "below high"),
        ({"add_sigma": {"low": 1}}, "add_sigma.high is missing"),
        ({"add_sigma": {"low": 1, "hihg": 2}}, "add_sigma.high"),
        ({"add_rate": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"hidden": {"low": 1, "high": 4}}, "list its values"),
        ({"inputs": ["nonsense"]}, "nonsense"),
        ({"seed": [1, 2]}, "cannot be tuned"),
        ({"game.preset": ["hard"]}, "cannot be tuned"),
        ({"pop": [4, 8]}, "both set and in the space"),
        ({"fitness": ["own.py:f"]}, "names code"),
    ],
)
def test_a_bad_space_is_refused(cli, space, said):
    cli("tune", *WORDS, "--space", space_file(space)).assert_refused(said)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--trials", 0], "trials"),
        (["--trials", "1e9"], "2000"),
        (["--sampler", "best"], "'tpe'"),
        (["--set", "popsize=3"], "'pop'"),
        (["--resume"], "no tuning study"),
        (["--resume", "ga/latest"], "no tuning study"),
        (["--sampler", "grid", "--space", "space.json"], "10,000 points"),
    ],
)
def test_bad_options_are_refused(cli, words, said):
    space_file(dict.fromkeys(("add_sigma", "survival"), {"low": 0.1, "high": 1, "points": 100}))
    cli("tune", *WORDS, *words).assert_refused(said)
    assert not Path("runs").exists()


def test_a_change_on_resuming_is_refused(cli):
    study = search(trials=2).study
    for words, said in [
        (["--steps", 5], "steps was 20000"),
        (["--sampler", "grid"], "sampler was 'tpe'"),
        (["--trials", 1], "2 trials already"),
        (["--space", space_file({"parents": [1]})], "space differs"),
    ]:
        cli("tune", "--resume", study, *words).assert_refused(said)
    (study / "space.json").write_text('{"parents": [3]}')
    cli("tune", "--resume", study).assert_refused("damaged")


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    cli("tune").assert_refused(".[tune]")
