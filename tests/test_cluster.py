"""Against a real `dask scheduler` and `dask worker` processes, on the loopback interface alone."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import ai
import crossy
from ai.experiments.tuning.search import tune
from ai.parallel import cluster as cluster_module
from ai.parallel.cluster import ClusterPool

HOST = "127.0.0.1"
QUIET = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
TINY = {"steps": 60_000, "pop": 16, "eval.maps": 40, "eval.test_maps": 10}
REWARD = "def reward(steps):\n    return steps.reward * 2\n"


class Cluster:
    """Its processes work in a folder of their own, and so see none of a test's files."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def start_scheduler(self):
        note = self.folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", note)
        deadline = time.monotonic() + 120
        while not (note.exists() and note.read_text().endswith("}")):
            assert self.scheduler.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(note.read_text())["address"]

    def start_workers(self, count, **env):
        with Client(self.address, set_as_default=False) as client:
            total = len(client.nthreads()) + count
            words = (
                "worker",
                self.address,
                "--nthreads",
                "1",
                "--no-nanny",
                "--local-directory",
                self.folder,
            )
            started = [self._dask(*words, **env) for _ in range(count)]
            client.wait_for_workers(total, timeout=120)
        return started

    def _dask(self, *words, **env):
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", "dask", *map(str, words), *QUIET]
            self.processes.append(
                subprocess.Popen(command, cwd=self.folder, env=os.environ | env, stdout=log, stderr=log)
            )
        return self.processes[-1]


@pytest.fixture
def empty(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_scheduler()
        yield cluster


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_scheduler()
        cluster.workers = cluster.start_workers(2)
        yield cluster


def train(**more):
    return ai.train("ga", settings=TINY, tensorboard=False, **more)


def assert_same_model(ours, theirs):
    np.testing.assert_array_equal(ours.model.policy.parameters, theirs.model.policy.parameters)
    assert (ours.steps, ours.test_score) == (theirs.steps, theirs.test_score)


def test_every_job_goes_to_the_workers_and_both_work(pair):
    def slow_pid():
        time.sleep(0.2)
        return os.getpid()

    with ClusterPool(pair.address) as pool:
        assert (pool.size, pool.is_remote) == (2, True)
        assert set(pool.map(slow_pid, [()] * 6)) == {worker.pid for worker in pair.workers}


def test_a_jobs_failure_is_its_own(pair):
    with ClusterPool(pair.address) as pool:
        futures = dict(pool.completed(divmod, [(1, 0), (7, 2)]))
        with pytest.raises(ai.RunError, match="cannot be sent"):
            pool.map(id, [(threading.Lock(),)])
    assert isinstance(futures[0].exception(), ZeroDivisionError)
    assert futures[1].result() == (3, 1)


def test_the_model_is_the_local_one_with_a_file_that_workers_lack(pair):
    Path("own.py").write_text(REWARD)
    own = {"reward": "own.py:reward"}
    assert_same_model(train(cluster=pair.address, **own), train(workers=1, **own))


def test_a_tuning_study_is_the_local_one(pair):
    Path("own.py").write_text(REWARD)
    how = {"space": {"parents": [1, 2, 3]}, "settings": TINY, "maps": 10, "final_seeds": 2}
    ours, theirs = (
        tune("ga", reward="own.py:reward", **how, **where)
        for where in ({"cluster": pair.address}, {"workers": 1})
    )
    assert ours.states["complete"] == 3
    assert (ours.best, ours.dev_score, ours.comparison) == (theirs.best, theirs.dev_score, theirs.comparison)


def test_a_worker_that_dies_within_a_job_changes_nothing(empty):
    workers, calls = empty.start_workers(2), []
    victim = workers[0].pid

    class Countdown:
        """Is sent with each job, and is live from the third generation on."""

        live = False

        def __call__(self, steps):
            if self.live and os.getpid() == victim:
                os.kill(victim, 9)
            return steps.reward

    def arm(training, row):
        calls.append(row)
        reward.live = len(calls) >= 2

    reward = Countdown()
    ours = train(cluster=empty.address, reward=reward, observers=[arm])
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert_same_model(ours, train(workers=1, reward=reward))


def test_losing_the_workers_and_then_the_scheduler_are_errors_and_the_run_resumes(empty, monkeypatch):
    [worker] = empty.start_workers(1)
    with ClusterPool(empty.address) as bystander:
        with monkeypatch.context() as patch, pytest.raises(ai.RunError, match="lost all its workers"):

            def kill(training, row):
                patch.setattr(cluster_module, "PATIENCE_SECONDS", 2)
                worker.kill()

            train(cluster=empty.address, observers=[kill])
        threading.Timer(0.3, empty.scheduler.kill).start()
        for _ in ("while it waits", "afterwards"):
            with pytest.raises(ai.RunError, match="scheduler .* is gone"):
                bystander.map(abs, [(1,)])
    assert_same_model(ai.train(resume="ga/latest", workers=1, tensorboard=False), train(workers=1))


def test_no_workers_or_one_with_other_source_are_refused(empty, cli, monkeypatch, tmp_path_factory):
    with monkeypatch.context() as patch:
        patch.setattr(cluster_module, "JOIN_SECONDS", 0)
        cli("train", "--cluster", empty.address).assert_refused("no workers")
    copy = tmp_path_factory.mktemp("other")
    for package in (ai, crossy):
        shutil.copytree(Path(package.__file__).parent, copy / package.__name__)
    with (copy / "ai/learners/ga.py").open("a") as file:
        file.write("# edited\n")
    [own] = empty.start_workers(1)
    with ClusterPool(empty.address) as pool:
        empty.start_workers(1, PYTHONPATH=str(copy))
        cli("train", "--cluster", empty.address).assert_refused(f"the worker tcp://{HOST}", "same Crossy")
        own.kill()
        with pytest.raises(ai.RunError, match="joined later"):
            pool.map(abs, [(1,)])
    assert not Path("runs").exists()


def test_an_unreachable_scheduler_is_refused(cli, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind((HOST, 0))  # held, and never listening
        address = f"tcp://{HOST}:{closed.getsockname()[1]}"
        cli("train", "--cluster", address).assert_refused("cannot reach", address)
    assert not Path("runs").exists()


@pytest.mark.parametrize("address", ["", HOST, f"http://{HOST}:0", f"tcp://{HOST}:99999", f"tcp://{HOST}:x"])
def test_a_malformed_address_is_refused(cli, address):
    cli("train", "--cluster", address).assert_refused("tcp://HOST:PORT")
