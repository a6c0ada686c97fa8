"""The cache of compiled code: never stale, and never the cause of a failure."""

import errno
import importlib.util
import logging
import os
import sys
from pathlib import Path

import numba
import pytest

from crossy import jit, jit_cache

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

KERNEL = """
import helper
from crossy.jit import kernel

@kernel(__file__, helper.__file__)
def answer():
    return helper.NUMBER
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Load a kernel as a new process would. Return its result, and whether it came from the cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("helper.py").write_text("NUMBER = 1")
    Path("sample.py").write_text(KERNEL)

    def run(meanwhile=lambda: None):
        jit.digest.cache_clear()
        for name in ("helper", "sample"):
            os.utime(f"{name}.py", (0, 0))
            spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
            monkeypatch.setitem(sys.modules, name, importlib.util.module_from_spec(spec))
            spec.loader.exec_module(sys.modules[name])
        meanwhile()
        answer = sys.modules["sample"].answer
        return answer(), bool(answer.stats.cache_hits)

    return run


@pytest.mark.parametrize("writable", [True, False])
def test_an_edit_to_a_called_file_is_noticed(start, writable):
    if not writable:
        Path("cache").write_text("a file where the folder should be")
    assert [start(), start()] == [(1, False), (1, True)]
    Path("helper.py").write_text("NUMBER = 2")
    assert [start(), start()] == [(2, False), (2, True)]


def test_nothing_is_saved_once_a_source_changes_under_a_running_program(start):
    start(meanwhile=lambda: Path("helper.py").write_text("NUMBER = 2"))
    assert not list(Path().rglob("*.bin"))


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:512] + bytes(512) + data[1024:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_file_is_compiled_again(start, damage):
    start()
    [file] = Path("cache").rglob("*.bin")
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [(1, False), (1, True)]


def test_a_full_disk_costs_only_the_saving(start, monkeypatch):
    def fill(path, content):
        path.write_text("the start of it")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert [start(), start()] == [(1, False), (1, False)]
    assert {path.name for path in Path().rglob("*") if path.is_file()} == {"helper.py", "sample.py"}


def test_the_notice_comes_once_and_fits_any_environment(start, caplog):
    with caplog.at_level(logging.INFO, "crossy"):
        for _ in range(2):
            jit_cache._say_compiling.cache_clear()
            start()
    [notice] = caplog.messages
    assert notice.startswith("Compiling")
    assert "game" not in notice
