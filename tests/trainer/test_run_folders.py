"""Resuming, the registry, and folders that have been moved, edited or damaged."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import as_options, contents, ctrl_c_at, interrupted, outcome, tiny, train

import ai
from ai.storage import folder as folders
from ai.storage.archive import read_archive, write_archive
from ai.storage.folder import RunFolder, exclusive
from ai.storage.metrics import read_metrics

OFTEN = {"checkpoint.seconds": 0}
TRAIN = ("train", "--workers", 1, *as_options(tiny("ga")))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return outcome(train(logdir=tmp_path_factory.mktemp("unbroken")).run)


@pytest.fixture
def resume(cli):
    return lambda run, *words: cli("train", "--workers", 1, "--resume", run, *words)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def indexed():
    return [entry["state"] for entry in json.loads(Path("runs/index.json").read_text())["runs"]]


def test_a_stop_at_each_write_loses_nothing(monkeypatch, cli, resume):
    short = {"steps": 700, **OFTEN}
    expected, sync, left = outcome(train(**short).run), os.fsync, 0

    def fill_the_disk(descriptor):
        nonlocal left
        left -= 1
        if left < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    for writes in range(1, 100):  # the first is the config
        left = writes
        monkeypatch.setattr(os, "fsync", fill_the_disk)
        stopped = cli(*TRAIN, *as_options(short), "--logdir", writes)
        monkeypatch.setattr(os, "fsync", sync)
        if stopped.status == 0:
            break
        assert stopped.status == 1 and stopped.err.count("\n") == 1
        assert "No space left" in stopped.err and f"cannot use {writes}" in stopped.err
        [run] = Path(str(writes)).glob("ga/2*")
        assert not list(run.rglob("*.partial"))
        assert resume(run).status == 0 and outcome(run) == expected
    assert 10 < writes < 99


def test_a_read_only_folder(cli, resume, monkeypatch):
    run = interrupted()
    before = contents("runs")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    cli(*TRAIN).assert_refused("read-only")
    resume(run).assert_refused("read-only")
    assert cli("evaluate", run, "--maps", 2).status == 0 and contents("runs") == before


def test_moved_and_copied_folders(resume, unbroken):
    run = interrupted()
    copy, before = shutil.copytree(run, Path("a copy, é")), contents("runs")
    assert resume(copy).status == 0 and outcome(copy) == unbroken and contents("runs") == before
    moved = Path("runs").rename("elsewhere") / "ga" / run.name
    assert resume("ga/latest", "--logdir", "elsewhere").status == 0 and outcome(moved) == unbroken
    assert not any(str(Path.cwd()).encode() in data for data in contents(moved).values())


def test_one_process_at_a_time_and_the_states(cli, resume):
    train()
    run = interrupted(name="\x1b[2J")
    assert indexed() == ["finished", "interrupted"]
    assert ai.runs()[1]["steps"] == read_metrics(run)["steps"][-1]
    with exclusive(run):
        assert [entry["state"] for entry in cli("runs", "--json").json["runs"]] == ["finished", "running"]
        resume(run).assert_refused("in use")
    assert "interrupted" in cli("runs").out and "\x1b" not in cli("runs").out


def test_runs_of_the_same_second(monkeypatch):
    monkeypatch.setattr(folders.time, "strftime", lambda *_: "20300101-000000")
    assert train().run != train().run
    assert indexed() == ["finished", "finished"]


def test_latest_after_its_run_was_removed():
    kept = train()
    shutil.rmtree(train(seed=1).run)
    assert ai.load("ga/latest").about == kept.model.about


def test_a_finished_run_goes_on_with_a_larger_budget(resume):
    first = train()
    before = contents(first.run)
    assert "finished already" in resume(first.run).err
    resume(first.run, "--steps", 100).assert_refused("larger")
    assert contents(first.run) == before
    assert resume(first.run, "--steps", 6000, "--set", "checkpoint.keep=1", "--json").json["steps"] >= 6000
    config = RunFolder(first.run).config()
    assert (config["steps"], config["checkpoint"]["keep"]) == (6000, 1)
    assert len(list(first.run.glob("checkpoints/*"))) == 1
    edit(first.run / "config.json", steps=9000)
    assert resume(first.run, "--json").json["steps"] >= 9000
    assert (np.diff(read_metrics(first.run)["iteration"]) == 1).all()


@pytest.mark.parametrize(
    "change",
    [
        "pop=10",
        "seed=1",
        "algo=ppo",
        "env=CartPole-v1",
        "game.preset=hard",
        "game.cars_max=3",
        "game.step_limit=1500",
        "eval.maps=50",
    ],
)
def test_a_setting_that_would_make_another_run_is_refused(resume, change):
    run = interrupted()
    before = contents(run)
    resume(run, "--set", change).assert_refused(change.partition("=")[0], "cannot become")
    assert contents(run) == before


def test_a_checkpoint_from_other_settings_is_refused(resume):
    run, other = interrupted(), interrupted(at=4, seed=1)
    shutil.copy(max(other.glob("checkpoints/*")), run / "checkpoints")
    resume(run).assert_refused("seed=1")
    edit(other / "config.json", game={"preset": "default"})
    resume(other).assert_refused("game.step_limit=20")
    edit(other / "config.json", game={"preset": "default", "step_limit": 20}, hidden=[9])
    resume(other).assert_refused("hidden=[2]")


def flip_a_byte(data):
    return data[:100] + bytes([data[100] ^ 1]) + data[101:]


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: b"", flip_a_byte])
def test_a_damaged_checkpoint_falls_back(resume, unbroken, damage):
    run = interrupted(at=4, **OFTEN)
    assert len(list(run.glob("checkpoints/*"))) == RunFolder(run).config()["checkpoint"]["keep"]
    newest = max(run.glob("checkpoints/*"))
    newest.write_bytes(damage(newest.read_bytes()))
    assert "falling back" in resume(run).err and outcome(run) == unbroken


def test_no_usable_checkpoint_costs_no_file(resume):
    run = train().run
    [checkpoint] = run.glob("checkpoints/*")
    model, data = (run / "best.npz").read_bytes(), read_archive(checkpoint, "checkpoint", 1 << 30)
    write_archive(checkpoint, "checkpoint", data | {"state": {"object": 5}})
    resume(run, "--steps", 9000).assert_refused("damaged")
    checkpoint.write_bytes(b"")
    resume(run, "--steps", 9000).assert_refused("every checkpoint")
    checkpoint.unlink()
    resume(run, "--steps", 9000).assert_refused("--init")
    assert (run / "best.npz").read_bytes() == model


def test_deleted_checkpoints_cost_no_model(resume):
    run = interrupted()
    shutil.rmtree(run / "checkpoints")
    before = contents(run)
    resume(run).assert_refused("no checkpoint", "--init")
    assert contents(run) == before


@pytest.mark.parametrize("stop", [ai.Interrupted, ai.RunError])
def test_an_extended_run_keeps_its_result_until_there_is_a_new_one(resume, stop):
    def fail(training, row):
        raise ai.RunError("on purpose")

    first = train()
    observer = fail if stop is ai.RunError else ctrl_c_at(first.iterations + 1)
    with pytest.raises(stop):
        ai.train(resume=first.run, steps=9000, workers=1, observers=[observer])
    [listed] = ai.runs()
    assert listed["state"] == indexed()[0] == ("failed" if stop is ai.RunError else "interrupted")
    assert listed["test_score"] == first.test_score and listed["steps"] > first.steps
    tested = first.run / RunFolder(first.run).summary()["tested_model"]
    assert ai.evaluate(tested, first.test_maps, bank="test", workers=1).mean == first.test_score
    assert resume(first.run, "--json").json["steps"] >= 9000 and indexed() == ["finished"]


def test_init_may_be_repeated_on_resuming_if_it_is_the_same_model(resume):
    start, other = train().run, train(seed=1).run
    run = interrupted(init=str(start))
    resume(run, "--init", other).assert_refused("init was")
    assert resume(run, "--init", start.rename("moved")).status == 0


@pytest.mark.parametrize("name", ["summary.json", "best_history.jsonl", "best.npz"])
@pytest.mark.parametrize("text", ['{"state": "fini', '{"state": "finished"}', "[1]"])
def test_resuming_writes_a_damaged_file_anew(cli, resume, unbroken, name, text):
    run = train().run
    (run / name).write_text(text)
    assert cli("runs").status == 0
    assert resume(run).status == 0 and outcome(run) == unbroken
    assert ai.runs()[0]["test_score"] is not None and RunFolder(run).history()


@pytest.mark.parametrize("text", ["", "{}", "[]", '{"pop": 64}'])
def test_a_folder_without_a_whole_config_is_left_alone(cli, resume, text):
    run = interrupted()
    (run / "config.json").write_text(text)
    before = contents(run)
    resume(run).assert_refused("config.json")
    assert cli("runs").status == 0 and contents(run) == before


@pytest.mark.parametrize(
    ("damage", "first_rows"),
    [
        (lambda data: data + b"4,12\0\0\0\n5,1", [1, 2, 3]),
        (lambda data: b"\xef\xbb\xbf" + data.replace(b"\r", b""), [1, 2, 3]),
        (lambda data: data.replace(b"\n2,", b"\n\xff,"), [1, 3]),
        (lambda data: data.replace(b",", b";"), []),
        (lambda data: b"", []),
    ],
)
def test_a_damaged_log_stops_no_run(resume, unbroken, damage, first_rows):
    run = interrupted()
    damaged = damage((run / "metrics.csv").read_bytes())
    (run / "metrics.csv").write_bytes(damaged)
    said = resume(run).err
    assert outcome(run)[0] == unbroken[0]
    assert read_metrics(run)["iteration"][: len(first_rows) + 1].tolist() == [*first_rows, 4]
    assert ("lacks" in said) == (len(first_rows) < 3)
    assert len(first_rows) == 3 or (run / "metrics.damaged.csv").read_bytes() == damaged


def test_reading_a_damaged_log_names_the_row():
    Path("metrics.csv").write_text("iteration,steps\n1,5\n2,x\n")
    with pytest.raises(ai.InputError, match="row 2"):
        read_metrics(Path())


def test_a_checkpoint_cannot_name_code(resume):
    run = interrupted(at=1, env="CartPole-v1")
    [path] = run.glob("checkpoints/*")
    data = read_archive(path, "checkpoint", 1 << 30)
    spec = {"object": {"entry_point": "no_such_module:Env"}}
    data["state"]["object"]["task"] = {"object": {"spec": spec}}
    write_archive(path, "checkpoint", data)
    resume(run).assert_refused("task")


def test_neat_reuses_no_species_after_resuming():
    many = {"pop": 24, "threshold": 0.5, "steps": 12_000}
    run = interrupted("neat", **many)
    ai.train(resume=run, workers=1)
    states = []
    for path in (run, train("neat", **many).run):
        with np.load(max(path.glob("checkpoints/*"))) as arrays:  # innovations and species among them
            learner = json.loads(arrays["header"].tobytes())["data"]["state"]["object"]["learner"]
            states.append((learner, [arrays[name].tolist() for name in arrays if name != "header"]))
    assert repr(states[0]) == repr(states[1])


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "ppo", "lr": 1e30},
        {"algo": "dqn", "lr": 1e30},
        {"algo": "es", "lr": 1e300},
        {"algo": "cmaes", "sigma": 1e300},
    ],
    ids=lambda settings: settings["algo"],
)
def test_divergence_stops_with_the_cause_and_keeps_the_best_model(cli, settings):
    start = train(settings["algo"]).run
    stopped = cli("train", "--workers", 1, "--init", start, *as_options(tiny(**settings)))
    assert stopped.status == 1 and "diverged" in stopped.err and "best.npz" in stopped.err
    assert stopped.err.count("\n") == 1 and indexed() == ["finished", "failed"]
    assert ai.evaluate(f"{settings['algo']}/latest", 2, workers=1).mean >= 0
