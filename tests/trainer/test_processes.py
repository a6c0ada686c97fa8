"""Signals and deaths, with real processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from tiny_runs import as_options, outcome, tiny, train

import ai
from ai.cli import runs as runs_command
from ai.experiments.signals import stop_requests

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

# It keeps a run from ending while the file `hold` exists, and shows when a worker has had a job.
REWARD = """
import multiprocessing, os, time
def held(steps):
    if multiprocessing.current_process().name != "MainProcess":
        print("from a worker", flush=True)
        open(f"worker-{os.getpid()}", "w").close()
    time.sleep(0.1 * os.path.exists("hold"))
    return steps.reward
"""
LONG = {"steps": 100_000, "reward": "my.py:held", "eval.every": 20}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def busy(spawn):
    """A run in a process group of its own, and one of its workers, which has had a job."""
    Path("my.py").write_text(REWARD)
    Path("hold").touch()
    process = spawn(
        "train", "--json", "--workers", 2, *as_options(tiny("ga", **LONG)), start_new_session=True
    )
    marker = wait_for(lambda: next(Path().glob("worker-*"), None))
    family = psutil.Process(process.pid).children(recursive=True)
    yield process, int(marker.name.partition("-")[2])
    wait_for(lambda: all(map(is_gone, family)))


def assert_as_unbroken():
    Path("hold").unlink(missing_ok=True)
    assert outcome(Path(ai.runs()[0]["run"])) == outcome(train(logdir="unbroken", **LONG).run)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_leaves_a_checkpoint_and_the_command_to_resume(cli, busy, number):
    process, _ = busy
    os.killpg(process.pid, number)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (130, "") and "Traceback" not in err and "Warning" not in err
    assert list(Path("runs").glob("ga/*/checkpoints/*.npz")) and ai.runs()[0]["state"] == "interrupted"
    Path("hold").unlink()
    assert cli(*shlex.split(err.rpartition("Go on with: crossy")[2]), "--workers", 1).status == 0
    assert_as_unbroken()


def test_a_killed_worker_changes_nothing(busy):
    process, worker = busy
    os.kill(worker, signal.SIGKILL)
    Path("hold").unlink()
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0 and "Traceback" not in err
    assert json.loads(out)["steps"] >= LONG["steps"]  # what workers print is not in it
    assert_as_unbroken()


def test_workers_end_with_a_killed_parent(cli, busy):
    process, _ = busy
    assert ai.runs()[0]["state"] == "running"
    process.kill()
    process.communicate(timeout=60)  # the pipes close with the last worker
    assert ai.runs()[0]["state"] == "interrupted"
    Path("hold").unlink()
    assert cli("train", "--resume", "ga/latest", "--set", "reward=my.py:held", "--workers", 1).status == 0
    assert_as_unbroken()


def test_a_worker_that_dies_halfway_through_its_result(two_workers, tmp_path):
    def job(marker):
        from multiprocessing.connection import Connection

        def send_half(connection, data):
            os.write(connection.fileno(), data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGKILL)

        if not marker.exists():
            marker.touch()
            Connection._send = send_half
        return 7

    assert [done.result() for _, done in two_workers.completed(job, [(tmp_path / "died",)])] == [7]
    assert (tmp_path / "died").exists()


def test_a_job_that_kills_every_worker_ends_with_an_error(two_workers):
    [(_, done)] = two_workers.completed(os._exit, [(1,)])
    assert isinstance(done.exception(), ai.RunError)


def test_a_second_signal_stops_at_once_but_an_echo_does_not(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with stop_requests() as stop:
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        assert stop.is_set()
        now[0] = 5.0
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def turned_into_another_error(_):
    """As in the import of an extension module."""
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def dropped(_):
    """As in a callback of the compiler."""

    class Finaliser:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    Finaliser()
    for _ in range(1000):
        time.sleep(0.01)


@pytest.mark.parametrize("start_up", [turned_into_another_error, dropped])
def test_ctrl_c_during_start_up(cli, monkeypatch, start_up):
    monkeypatch.setattr(runs_command, "run", start_up)
    stopped = cli("runs")
    assert (stopped.status, stopped.err) == (130, "Interrupted.\n")


def test_runs_that_start_together_are_all_in_the_index(spawn):
    processes = [spawn("train", "--workers", 1, *as_options(tiny("ga"))) for _ in range(2)]
    assert [process.wait(120) for process in processes] == [0, 0]
    index = json.loads(Path("runs/index.json").read_text())["runs"]
    assert [entry["state"] for entry in index] == ["finished", "finished"]


def test_a_script_without_a_main_guard():
    Path("script.py").write_text(
        "import ai\n"
        "print('top')\n"
        "def wait_for_workers(training, _):\n"
        "    training.arena.pool._greeting.result()\n"
        "def reward(steps):\n"
        "    return steps.advanced\n"
        f"ai.train(settings={tiny('ga')}, reward=reward, workers=2, observers=[wait_for_workers])\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "top\n") and "top" not in done.stderr
    assert [entry["state"] for entry in ai.runs()] == ["finished"]
