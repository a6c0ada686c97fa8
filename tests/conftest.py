import json
import subprocess
import sys

import pytest

from ai.cli import main
from ai.parallel.pool import Pool


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Outcome:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def assert_refused(self, *words):
        """Exit status 2 and one line, which holds each of `words`."""
        lines = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert (self.status, self.out, len(lines)) == (2, "", 1), self.err
        for word in words:
            assert word in lines[0]


@pytest.fixture
def cli(capsys):
    """Run `crossy ...` in this process."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start `crossy ...` as a process of its own, which is killed when the test ends."""
    started = []

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-m", "ai", *map(str, words)], **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def two_workers():
    """A pool whose workers are up."""
    with Pool(2) as pool:
        pool.map(abs, [(1,)])
        pool._greeting.result(120)  # or this process would do the jobs itself
        yield pool
