import csv
import json
import os
import shlex
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import ai
from ai import benchmark
from ai.experiments import runner
from ai.experiments.benchmark import jobs, wording
from ai.experiments.benchmark.folder import BenchFolder
from ai.experiments.benchmark.plan import make_plan
from ai.experiments.benchmark.request import Request, parse_seeds
from ai.experiments.benchmark.standings import Standings
from ai.parallel.pool import Pool
from ai.storage.metrics import read_metrics

SMALL = ("--eval-seeds", 4, "--set", "game.step_limit=20", "--workers", 1, "--no-report")
TINY = (*SMALL, "--steps", 3000)
OWN = """
import os, time
import ai

class Plain(ai.Strategy):
    generation = 0

    def ask(self):
        self.generation += 1
        if self.generation > 3 and os.path.exists("slow"):
            open(f"waiting-{os.getpid()}", "w").close()
            time.sleep(0.05)
        return self.rng.normal(size=(8, self.layout.size))

    def tell(self, fitness):
        pass

class Broken(Plain):
    def tell(self, fitness):
        if not os.path.exists("mended"):
            raise KeyError("oops")

def reward(steps):
    return steps.reward + 1

def up(observations):
    return [0] * len(observations)

def still(observations):
    assert observations[0].size == 6
    return [[0.0]] * len(observations)

def ones(observations):
    return {"one": observations[:, 0] * 0 + 1}
"""


@pytest.fixture(autouse=True)
def _own_code(_in_a_scratch_folder):
    Path("my.py").write_text(OWN)


def rows(path="runs/bench/results.csv"):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def configs(outcome):
    folder = Path(outcome.json["folder"])
    return {row["algo"]: json.loads((folder / row["run"] / "config.json").read_text()) for row in rows()}


def timeless(path):
    return [{key: row[key] for key in row if "second" not in key} for row in rows(path)]


def test_each_run_is_what_train_gives_and_the_table_sums_them_up(cli):
    result = cli("benchmark", "--algos", "ga,es", "--seeds", "0..2", *TINY, "--json").json
    assert rows(result["results"]) == rows()
    assert [(row["algo"], row["seed"]) for row in rows()] == [(a, s) for a in ("ga", "es") for s in "012"]
    settings = {"game.step_limit": 20, "eval.test_maps": 4}
    alone = ai.train("es", seed=2, steps=3000, settings=settings, workers=1)
    last = rows()[-1]
    assert (float(last["test_score"]), float(last["best_eval"])) == (alone.test_score, alone.best_eval)
    assert all(float(last[name]) > 0 for name in ("auc", "steps_per_second", "cpu_seconds"))

    scores, line = [float(row["test_score"]) for row in rows()[:3]], result["algos"]["ga"]
    planner = ai.evaluate("planner", 4, bank="test", settings={"game.step_limit": 20}, workers=1).mean
    assert line["ci95"][1] == pytest.approx(np.mean(scores) + 4.30265 * np.std(scores, ddof=1) / 3**0.5)
    assert line["planner_share"] == pytest.approx(np.mean(scores) / planner)
    assert list(result["fixed_players"]) == ["planner", "lookahead", "reflex", "forward", "random"]
    assert [one["test"] for one in result["comparisons"]] == ["Welch"]


def test_the_findings_follow_the_corrected_tests():
    standings = benchmark(
        "ga,es,cmaes", "0..2", steps=1, env="CartPole-v1", eval_seeds=2, workers=1, report=False
    )
    assert [line.label for line in standings.fixed_players] == ["random"]
    scores = [10, 11, 12, 13, 14, 15, 90, 92, 94]  # es against ga: p = 0.02 alone
    standings.runs[:] = [run._replace(test_score=s) for run, s in zip(standings.runs, scores, strict=True)]
    assert [one.supported for one in standings.comparisons] == [True, True, True]
    standings.runs[6:] = [
        run._replace(test_score=s) for run, s in zip(standings.runs[6:], (5, 15, 25), strict=True)
    ]
    assert standings.comparisons[0].p < 0.05
    assert not any(one.supported for one in standings.comparisons)
    assert "support no difference" in wording.findings(standings)[0][0]


def test_one_seed_supports_nothing_and_earlier_benchmarks_keep_their_results(cli):
    first = cli("benchmark", "--algos", "es", "--seeds", 7, *TINY, "--json").json
    assert "one seed" in cli("benchmark", "--algos", "ga,es", "--seeds", 0, *TINY).out
    assert cli("benchmark", "--resume", first["folder"], "--no-report").status == 0
    assert [row["seed"] for row in rows()] == ["0", "0"]
    assert [row["seed"] for row in rows(first["results"])] == ["7"]


def test_settings_reach_the_learners_that_have_them(cli):
    sets = ("--set", "ES.Pop=12", "--set", "pop=8", "--set", "envs=4", "--set", "ppo.steps=200")
    found = configs(cli("benchmark", "--algos", "ga,es,ppo", "--seeds", 0, *TINY, *sets, "--json"))
    assert [config.get("pop") for config in found.values()] == [8, 12, None]
    assert (found["ppo"]["envs"], found["ppo"]["steps"], found["ga"]["steps"]) == (4, 200, 3000)


def test_varied_settings_are_crossed_where_they_reach(cli):
    vary = ("--vary", "ga.hidden=[2],[3,3]", "--vary", "eval.keep=validated,luckiest")
    outcome = cli("benchmark", "--algos", "ga,es", "--seeds", 0, *TINY, *vary, "--json")
    found = configs(outcome)
    assert len(found) == 6 and found["es eval.keep=luckiest"]["eval"]["keep"] == "luckiest"
    assert found["ga hidden=3,3 eval.keep=validated"]["hidden"] == [3, 3]
    assert [one["test"] for one in outcome.json["comparisons"]].count("paired by seed") == 7


def test_rows_with_other_rules_have_their_own_planner(cli):
    words = ("--algos", "ga", "--seeds", 0, "--steps", 1, "--eval-seeds", 2, "--workers", 1, "--no-report")
    result = cli("benchmark", *words, "--vary", "game.step_limit=10,20", "--json").json
    for limit in (10, 20):
        line = result["algos"][f"ga game.step_limit={limit}"]
        planner = result["fixed_players"][f"planner (game.step_limit={limit})"]
        assert line["planner_share"] == line["mean"] / planner["mean"]


def test_only_rows_with_the_same_rules_are_tested(cli):
    vary = ("--vary", "game.step_limit=10,20", "--vary", "game.reward_death=-1,-5")
    words = (
        "--algos",
        "ga",
        "--seeds",
        "0,1",
        "--steps",
        1,
        "--eval-seeds",
        2,
        "--workers",
        1,
        "--no-report",
    )
    result = cli("benchmark", *words, *vary, "--json").json
    pairs = [{one[side].split()[1] for side in ("first", "second")} for one in result["comparisons"]]
    assert pairs == [{"game.step_limit=10"}, {"game.step_limit=20"}]


def test_scores_that_never_vary_support_nothing():
    standings = benchmark("ga,es", "0,1", steps=1, env="CartPole-v1", eval_seeds=2, workers=1, report=False)
    scores = (500, 500, 9, 9)
    standings.runs[:] = [run._replace(test_score=s) for run, s in zip(standings.runs, scores, strict=True)]
    assert not standings.comparisons[0].supported
    assert "never varied" in wording.findings(standings)[0][0]


def test_the_table_says_who_reached_the_target_and_when(cli):
    targets = ("--set", "ga.target=0", "--set", "es.target=1e6")
    result = cli(
        "benchmark", "--algos", "GA,es", "--seeds", "0,1", *TINY, "--set", "Pop=8", *targets, "--json"
    ).json
    reached, missed = result["algos"].values()
    assert (reached["reached_target"], missed["reached_target"], missed["steps_to_target"]) == (2, 0, None)
    assert 0 < reached["steps_to_target"] == reached["steps"] < 3000
    shown = cli("benchmark", "--resume", "--algos", "ga,ES", "--no-report").out
    assert "2 of 2" in shown and "0 of 2" in shown


def test_the_dev_bank_leaves_the_test_maps_unseen(cli):
    result = cli("benchmark", "--algos", "ga", "--seeds", 0, *TINY, "--bank", "dev", "--json").json
    run, rules = Path(result["folder"], rows()[0]["run"]), {"game.step_limit": 20}
    assert result["algos"]["ga"]["mean"] == ai.evaluate(run, 4, bank="dev", workers=1).mean
    random = ai.evaluate("random", 4, bank="dev", settings=rules, workers=1)
    assert result["fixed_players"]["random"]["score_per_step"] == random.score_per_step
    assert ai.runs(result["folder"])[0]["test_score"] is None
    assert "4 dev maps" in cli("benchmark", "--resume", "--no-report").out
    cli("benchmark", "--resume", "--bank", "test").assert_refused("--bank was 'dev'")


def test_a_run_extended_by_hand_is_refused_until_it_is_moved_away(cli):
    result = cli("benchmark", "--algos", "ga", "--seeds", "0,1", *TINY, "--json").json
    before, run = timeless(result["results"]), Path(result["folder"], rows()[1]["run"])
    ai.train(resume=run, steps=20_000, workers=1)
    cli("benchmark", "--resume").assert_refused(str(run), "steps is 20000")
    assert Standings.read(BenchFolder.read(run.parent.parent)).algos[0].runs == 1
    run.rename("extended")
    assert cli("benchmark", "--resume", "--no-report", "--workers", 1).status == 0
    assert timeless(result["results"]) == before


def test_a_row_with_a_mix_has_fixed_players_on_that_mix(cli):
    Path("all.yaml").write_text("Pop: 8  # small\nMix: [default, hard@0.5]\n")
    result = cli("benchmark", "--algos", "ga", "--seeds", 0, *TINY, "--config", "all.yaml", "--json").json
    settings = {"game.step_limit": 20, "mix": "default,hard"}
    reflex = ai.evaluate("reflex", 4, bank="test", settings=settings, workers=1)
    assert result["fixed_players"]["reflex"]["score_per_step"] == reflex.score_per_step
    assert result["algos"]["ga"]["rules"].startswith("mix=default")


def test_rows_start_from_the_very_model_of_their_config():
    how = {"steps": 1, "settings": {"game.step_limit": 20, "eval.test_maps": 2}, "workers": 1}
    first = ai.train("ga", **how)
    config = ai.train("ga", init="ga/latest", **how).run / "config.json"
    ai.train("ga", seed=5, **how)
    run = benchmark(seeds=0, config=config, workers=1, report=False).bench.slots[0].run
    assert ai.load(run.init_file).about == first.model.about


def test_models_by_rules(cli):
    words = ("--compare", "champion", "my.py:up", "--vary", "game.preset=default,Hard", *SMALL)
    result = cli("benchmark", *words, "--set", "lookahead.rows=2", "--json").json
    hard = {"game.preset": "hard", "game.step_limit": 20}
    champion = ai.evaluate("champion", 4, bank="test", settings=hard, workers=1)
    by_rules = "(game.preset=hard game.step_limit=20)"
    assert result["models"][f"champion {by_rules}"]["score_per_step"] == champion.score_per_step
    assert (
        result["models"][f"my.py:up {by_rules}"]["mean"]
        == result["fixed_players"][f"forward {by_rules}"]["mean"]
    )
    assert len(result["comparisons"]) == 2
    header, first, *_ = cli("benchmark", "--resume", "--no-report").out.split("\n\n")[1].splitlines()
    assert header.count("game.step_limit=20") == 2 and first.startswith("champion") and first.count("(") == 2


def test_models_from_different_rules_meet_on_the_default_ones():
    runs = [ai.train("ga", steps=1, pop=4, game={"step_limit": limit}, workers=1).run for limit in (10, 20)]
    for order in (runs, runs[::-1]):
        plan = make_plan(Request([], [], {}, {}, None, {}, order, None), "runs")
        assert plan.terms.rule_sets == [{}]


def test_own_inputs_objects_and_odd_paths_can_be_compared(cli):
    rules = {"game.step_limit": 20}
    result = ai.train("ga", steps=1, pop=4, inputs="near,my.py:ones", settings=rules, workers=1)
    odd = os.fsdecode(b"\xff.npz") if sys.platform == "linux" else "é.npz"
    result.model.save(odd)
    cli("benchmark", "--compare", result.run, *SMALL).assert_refused("my.py:ones")
    assert cli("benchmark", "--compare", odd, *SMALL, "--set", "inputs=my.py:ones").status == 0
    cli("benchmark", "--resume").assert_refused("names code", "inputs=my.py:ones")
    Path(config := odd.replace("npz", "json")).write_text('{"algo": "ga"}')
    assert cli("benchmark", "--config", f"{config}={config}", "--seeds", 0, *TINY).status == 0
    standings = benchmark(
        compare=[result.model, lambda observations: np.zeros(len(observations), int)],
        eval_seeds=4, workers=1, report=False,
    )  # fmt: skip
    assert standings.models[0].mean == ai.evaluate(result.model, 4, bank="test", workers=1).mean
    assert standings.models[1].mean == standings.fixed_players[-2].mean


def test_an_environments_keywords_reach_every_player(cli):
    words = ("--env", "Pendulum-v1", "--set", "env_kwargs.max_episode_steps=5", "--set", "frames=2")
    how = ("--seeds", 0, "--steps", 1, "--eval-seeds", 4, "--workers", 1, "--no-report", "--json")
    result = cli("benchmark", "--algos", "es", "--compare", "my.py:still", *words, *how).json
    for group, name in [("algos", "es"), ("models", "my.py:still"), ("fixed_players", "random")]:
        assert result[group][name]["mean"] == pytest.approx(5 * result[group][name]["score_per_step"])


def test_the_resume_command_keeps_what_was_asked(cli):
    def stop(done, total):
        raise KeyboardInterrupt

    how = {"steps": 1, "eval_seeds": 2, "workers": 1, "game": {"step_limit": 20}, "logdir": "my runs"}
    with pytest.raises(ai.Interrupted) as stopped:
        benchmark("ga", 0, vary={"inputs": "near,[near,my.py:ones]"}, report=False, progress=stop, **how)
    command = shlex.split(str(stopped.value).partition("Go on with: ")[2], posix=os.name != "nt")
    result = cli(*(word.strip('"') for word in command[1:]), "--workers", 1, "--json").json
    assert result["report"] is None and [line["runs"] for line in result["algos"].values()] == [1, 1]


def test_labelled_configs_are_rows_over_a_shared_one(cli):
    for name, data in {"a": {"algo": "es", "pop": 6}, "b": {"seed": 9}, "all": {"pop": 10}}.items():
        Path(f"{name}.json").write_text(json.dumps(data))
    files = ("--config", "small=a.json", "@b=b.json", "all.json")
    found = configs(cli("benchmark", "--algos", "ga", "--seeds", 0, *TINY, *files, "--json"))
    summary = {label: (config["algo"], config["pop"], config["seed"]) for label, config in found.items()}
    assert summary == {"small": ("es", 6, 0), "'@b": ("ga", 10, 0)}


def test_compare_pairs_models_on_the_rules_that_they_share(cli):
    settings = {"game.step_limit": 20}
    runs = [str(ai.train("ga", steps=3000, settings=settings, workers=1).run), "reflex"]
    result = cli("benchmark", "--compare", *runs, "--eval-seeds", 30, "--workers", 1, "--json").json
    means = [ai.evaluate(run, 30, bank="test", settings=settings, workers=1).mean for run in runs]
    [comparison] = result["comparisons"]
    assert [result["models"][run]["mean"] for run in runs] == means
    assert comparison["test"] == "paired by map"
    assert comparison["difference"] == pytest.approx(abs(means[0] - means[1]))
    assert "paired by map" in Path(result["report"]).read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("--algos neat,pop", "ppo"),
        ("--algos ga,ga", "twice"),
        ("--algos ,", "empty"),
        ("--algos ga --set popsize=64", "'pop'"),
        ("--algos ga --set ga.popsize=64", "'pop'"),
        ("--algos ga --set ppo.envs=4", "reaches no row"),
        ("--algos ga --set seed=4", "--seeds"),
        ("--algos es,ga --vary ga.pop=8,-1", "ga pop=-1"),
        ("--algos ga --vary pop=8", "two values"),
        ("--algos ga --vary pop=8,8.0", "twice"),
        ("--algos ga --vary pop=8,9 --set pop=8", "keep one"),
        ("--algos ga --vary env=CartPole-v1,Acrobot-v1", "same maps"),
        ("--algos ga --vary pop=4,5,6,7,8,9 --seeds 0..999", "at most"),
        ("--algos dqn --set buffer=1e11", "buffer"),
        ("--seeds 4..0", "rising"),
        ("--seeds 0,0", "twice"),
        ("--seeds 0..4000000000", "limit"),
        ("--algos ga --eval-seeds 0", "test_maps"),
        ("--algos ga --workers 0", "workers"),
        ("--algos dqn --env Pendulum-v1", "ppo"),
        ("--algos ga --bank validation", "dev"),
        ("--compare reflex --vary pop=4,8", "trains nothing"),
        ("--compare reflex --vary game.reward_death=-1,-2", "twice"),
        ("--config x=code.json", "--algo my.py:Plain"),
        ("--compare reflex --steps 5", "trains nothing"),
        ("--compare reflex --env CartPole-v1", "trained on"),
        ("--resume", "no benchmark"),
    ],
)
def test_bad_input_is_refused_before_anything_is_created(cli, words, told):
    Path("code.json").write_text('{"algo": "my.py:Plain"}')
    cli("benchmark", *words.split()).assert_refused(told)
    assert not Path("runs").exists()


def test_seeds():
    assert (
        parse_seeds("0..2, 7") == [0, 1, 2, 7] and parse_seeds(range(2)) == [0, 1] and parse_seeds(0) == [0]
    )


def test_a_failed_run_loses_no_other_and_resuming_needs_its_code_named(cli):
    own = ("--algos", "my.py:Broken,ga", "--set", "reward=my.py:reward")
    outcome = cli("benchmark", *own, "--seeds", 0, *TINY)
    assert outcome.status == 1 and "oops" in outcome.out
    assert [row["state"] for row in rows()] == ["failed", "finished"]
    finished = rows()[1]
    Path("mended").touch()
    cli("benchmark", "--resume").assert_refused("my.py:Broken", "reward=my.py:reward")
    cli("benchmark", "--resume", *own[:2]).assert_refused("my.py:reward")
    cli("benchmark", "--resume", *own, "--steps", 9).assert_refused("steps was '3000'")
    assert cli("benchmark", *own, "--seeds", 0, *SMALL, "--steps", "3e3", "--resume").status == 0
    assert rows()[0]["state"] == "finished" and rows()[1] == finished


def test_the_longest_runs_go_first_and_remote_ones_come_back(monkeypatch):
    how = {"vary": {"steps": [1000, 9000]}, "env": "CartPole-v1", "eval_seeds": 2, "pop": 4, "report": False}
    local = benchmark("ga", 0, workers=1, **how)
    pool, trained, real = Pool(1), [], jobs.continue_run
    pool.is_remote = True
    monkeypatch.setattr(runner, "open_pool", lambda *_: pool)
    monkeypatch.setattr(jobs, "continue_run", lambda *a, **k: trained.append(a) or real(*a, **k))
    remote = benchmark("ga", 0, **how)
    assert [config.run.steps for _, config, _ in trained] == [9000, 1000]
    assert not any(run.path.exists() for run, _, _ in trained)
    assert timeless(remote.results) == timeless(local.results)
    assert ai.load(remote.bench.slots[0].run.path).interface.env == "CartPole-v1"


def test_without_the_view_extra_one_line_says_how_to_get_a_report(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = cli("benchmark", "--algos", "ga", "--seeds", 0, *SMALL[:-1], "--steps", 1, "--json")
    assert outcome.json["report"] is None
    assert ".[view]" in outcome.err.splitlines()[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_benchmark_resumes_mid_run_to_the_same_results(cli, spawn, stop):
    saving = 0 if stop == "SIGKILL" else 1000  # Ctrl-C must bring its own checkpoint
    words = ("benchmark", "--algos", "my.py:Plain", "--seeds", "0,1", *SMALL, "--episodes", 800)
    unbroken = cli(*words, "--logdir", "unbroken", "--json").json
    Path("slow").touch()
    process = spawn(*words, "--set", f"checkpoint.seconds={saving}", "--workers", 2, start_new_session=True)
    while not list(Path().glob("waiting-*")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    os.killpg(process.pid, getattr(signal, stop))
    _, err = process.communicate()
    Path("slow").unlink()
    command = ["benchmark", "--resume", "--algos", "my.py:Plain"]
    if stop == "SIGINT":
        assert process.returncode == 130 and "Traceback" not in err
        command = shlex.split(err.splitlines()[-1].partition("Go on with: ")[2])[1:]
    assert {row["state"] for row in rows()} == {"unfinished"}
    resumed = cli(*command, "--workers", 1, "--no-report", "--json")
    assert "Resuming" in resumed.err
    assert timeless(resumed.json["results"]) == timeless(unbroken["results"])
    logs = [read_metrics(Path(one["folder"]) / rows()[0]["run"]) for one in (resumed.json, unbroken)]
    np.testing.assert_array_equal(logs[0]["score_mean"], logs[1]["score_mean"])
