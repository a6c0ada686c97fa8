import json
import shutil
from pathlib import Path

import pytest
from tiny_runs import outcome, train

import ai
from ai.learners import LEARNERS
from ai.training.config import resolve
from ai.training.layers import read_config


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--set popsize=64", "'pop'"),
        ("--set every=5", "'eval.every'"),
        ("--set pop", "KEY=VALUE"),
        ("--set pop=1", "pop"),
        ("--set pop=64.5", "whole"),
        ("--set pop=1e9", "pop"),
        ("--set maps=2", "maps"),
        ("--set eval.maps=39", "eval.maps"),
        ("--set game.preset=harder", "game.preset"),
        ("--set inputs=nothing", "nothing"),
        ("--set reward=score", "my.py:function"),
        ("--algo neet", "'neat'"),
        ("--algo my.py", "my.py:Class"),
        ("--algo missing.py:Mine", "missing.py"),
        ("--steps 0", "steps"),
        ("--steps 1e400", "steps"),
        ("--seconds nan", "seconds"),
        ("--seed -1", "seed"),
        ("--seed 4294967296", "seed"),
        ("--workers 0", "workers"),
        ("--workers 257", "256"),
        ("--algo ppo --set hidden=5000", "4096"),
        ("--algo ppo --set hidden=4096,4096,4096", "limit"),
        ("--algo dqn --set buffer=1e12", "GB"),
        ("--algo es --set pop=1e5 --set hidden=2048,2048", "GB"),
        ("--env Nowhere-v0", "Nowhere"),
        ("--algo dqn --env Pendulum-v1", "use one of neat, cmaes, es, ga, ppo, a2c"),
        ("--set mix=default,harder", "'hard'"),
        ("--set mix=hard@0.5", "start of the run"),
        ("--set mix=hard,hard", "same rules"),
        ("--set mix=hard --set game.preset=wide", "add wide to the mix"),
        ("--set mix=missing.json", "missing.json"),
        ("--env CartPole-v1 --set game.preset=hard", "game."),
        ("--init reflex", "trained"),
        ("--init missing.npz", "missing.npz"),
        ("--resume missing", "missing"),
        ("--config missing.json", "missing.json"),
    ],
)
def test_bad_input_is_refused_before_anything_is_created(cli, words, cause):
    cli("train", *words.split()).assert_refused(cause)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("text", ["100", "1e2", "1_00", "100.0", " 100 ", 100.0])
def test_whole_numbers_as_people_type_them(text):
    config = resolve({"algo": "ga"} | dict.fromkeys(("steps", "pop", "final_maps", "hidden"), text))
    numbers = [config.run.steps, config.settings.pop, config.settings.final_maps, *config.settings.hidden]
    assert list(map(repr, numbers)) == ["100"] * 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_by_notepad(encoding):
    Path("c.json").write_bytes('{\r\n "format": 1.0, "pop": 32,\r\n "name": "café"\r\n}\r\n'.encode(encoding))
    assert read_config("c.json", {}) == {"pop": 32, "name": "café"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"pop": 64,}', "line 1"),
        ("[64]", "object"),
        ('{"pop": 8, "pop": 9}', "two values"),
        ('{"eval.every": 8, "eval": {"every": 9}}', "twice"),
        ('{"seed": true}', "number"),
        ('{"algo": ["ga"]}', "algo"),
        ('{"format": 99}', "upgrade"),
        ("[" * 100_000, "nested"),
        (" " * (5 << 20), "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_config(cli, text, cause):
    Path("c.json").write_text(text)
    cli("train", "--config", "c.json").assert_refused(cause)


def test_later_layers_win():
    assert resolve({"algo": "ga", "ga.pop": 32}, {"pop": 16}).settings.pop == 16
    assert resolve({"algo": "ga", "pop": 32}, {"ga.pop": 16}).settings.pop == 16
    assert resolve({"steps": 5}, {"seconds": 2}).run.steps is None
    assert resolve({"steps": "null"}).run.steps == resolve({}).run.steps
    stored = read_config(resolve({"game.step_limit": 77}).to_json(), {})
    assert resolve(stored, {"game.preset": "hard"}).rule_changes == {"preset": "hard"}


@pytest.mark.parametrize(
    "key", ["algo", "env", "reward", "fitness", "neat.fitness", "inputs", "Algo", "Fitness"]
)
def test_a_config_never_runs_the_code_that_it_names(cli, key):
    Path("marker.py").write_text("open('ran', 'w').close()")
    Path("c.json").write_text(json.dumps({key: "marker.py:name"}))
    cli("train", "--config", "c.json").assert_refused("names code", "marker.py:name")
    assert not Path("ran").exists()


def test_the_config_of_a_run_from_a_model_reproduces_it_after_latest_has_moved_on():
    train()
    first = train(init="ga/latest", seed=1)
    train(seed=2)
    assert outcome(ai.train(config=first.run / "config.json", workers=1).run) == outcome(first.run)


@pytest.mark.parametrize(
    ("algo", "typed", "meant"),
    [
        ("ppo", "n_steps", "rollout"),
        ("dqn", "n_steps", "n_step"),
        ("ppo", "num_steps", "rollout"),
        ("dqn", "target_update_interval", "target_every"),
        ("dqn", "gradient_steps", "replay_ratio"),
        ("ppo", "learning_rate", "lr"),
        ("ppo", "ent_coef", "entropy"),
        ("ppo", "net_arch", "hidden"),
        ("neat", "pop_size", "pop"),
        ("ppo", "gama", "gamma"),
        ("ppo", "game.hop_tick", "game.hop_ticks"),
        ("neat", "n_steps", None),
        ("ppo", "target_update_interval", None),
        ("ppo", "lr_decay", None),
        ("ppo", "game.coins", None),
    ],
)
def test_a_hint_names_the_setting_that_is_meant_or_none(algo, typed, meant):
    with pytest.raises(ai.InputError, match=f"did you mean '{meant}'" if meant else "choose from"):
        resolve({"algo": algo, typed: 1})


def test_letter_case_does_not_matter():
    shouted = {
        "Algo": "NEAT",
        "Pop": 32,
        "Game": {"Preset": "Hard"},
        "EVAL.keep": "Luckiest",
        "Activation": "TANH",
    }
    plain = {"algo": "neat", "pop": 32, "game.preset": "hard", "eval.keep": "luckiest", "activation": "tanh"}
    assert resolve(shouted) == resolve(plain)
    assert resolve(shouted).task().rules.car_ramp == 1


def test_yaml_gives_what_json_gives():
    text = "# mine\nalgo: ppo\nlr: 1e-3  # small\nhidden: [8, 8]\nname: 2027-01-04\ngame:\n  preset: hard\n"
    Path("c.YML").write_text(text, "utf-8-sig", newline="\r\n")
    same = {"algo": "ppo", "lr": 0.001, "hidden": [8, 8], "name": "2027-01-04", "game.preset": "hard"}
    assert resolve(read_config("c.YML", {})) == resolve(same)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "empty"),
        ("pop: 8\npop: 9", "two values"),
        ("pop: [8", "line 1"),
        ("algo: !!python/name:os.system", "not valid YAML"),
        ("a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 300}]\n" for n in range(9)), "values"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_yaml_config(cli, text, cause):
    Path("c.yaml").write_text(text)
    cli("train", "--config", "c.yaml").assert_refused(cause)


def test_editing_the_preset_of_a_stored_config_takes_effect():
    released = Path(__file__).parents[1] / "stored/0.1.0/ga/config.json"
    for text in (json.dumps(resolve({"game.step_limit": 20}).to_json()), released.read_text()):
        Path("c.json").write_text(text.replace('"preset": "default"', '"preset": "hard"'))
        assert resolve(read_config("c.json", {})).rule_changes == {"preset": "hard", "step_limit": 20}


def test_a_named_preset_replaces_the_rules_of_a_model():
    run = train(steps=1, **{"game.last_column": 5, "game.edge": 6}).run
    assert ai.evaluate(run, 2, settings={"game.preset": "default"}, workers=1).rules == {}
    assert ai.evaluate(run, 2, settings={"game.edge": 7}, workers=1).rules["last_column"] == 5


def test_a_copied_config_starts_from_the_very_model_or_is_refused():
    start = train().run
    first = train(init="ga/latest", seed=1)
    train(seed=2)
    shutil.copy(first.run / "config.json", "copy.json")
    assert outcome(ai.train(config="copy.json", workers=1).run) == outcome(first.run)
    shutil.rmtree(start / "best")
    shutil.copy(train(seed=3).run / "best.npz", start)
    with pytest.raises(ai.InputError, match="no longer be the model"):
        ai.train(config="copy.json", workers=1)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("algo", ["cmaes", "ppo"])
def test_a_run_from_a_model_ties_weights_as_the_model_does(algo, symmetric):
    start = train(algo, symmetric=symmetric).run
    assert (
        json.loads((train(algo, init=start, steps=1).run / "config.json").read_text())["symmetric"]
        is symmetric
    )


def test_listing(cli):
    assert list(cli("train", "--list", "--json").json["learners"]) == list(LEARNERS)
    for algo in LEARNERS:
        listed = cli("train", "--list", "--algo", algo, "--json").json["settings"]
        assert [name for name in listed if not listed[name]["help"] and not name.startswith("game.")] == []
        assert resolve({name: entry["default"] for name, entry in listed.items()}) == resolve({"algo": algo})
