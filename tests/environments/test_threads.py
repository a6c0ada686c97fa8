"""Several jobs on threads of one process, as on a Dask worker."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ai
from ai.parallel import cluster, threads
from ai.plugins import Plugin


def test_a_thread_waits_for_the_slow_import_of_another():
    Path("slow.py").write_text("import time\ntime.sleep(0.2)\ndef reward(steps): return 1\n")
    plugin = Plugin.of("slow.py:reward")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(Plugin.load, [plugin] * 2)
    assert first is second


def test_a_file_that_loads_itself_is_still_refused():
    Path("loop.py").write_text("from ai.plugins import Plugin\nPlugin.of('loop.py:reward').load()\n")
    with pytest.raises(ai.InputError, match="trains when it is imported"):
        Plugin.of("loop.py:reward").load()


def test_each_thread_of_a_worker_limits_blas_once(monkeypatch):
    limits = []
    monkeypatch.setattr(threads, "threadpool_limits", limits.append)
    for _ in range(2):
        with ThreadPoolExecutor(1) as thread:
            list(thread.map(lambda _: cluster.worker_identity(), range(3)))
    assert limits == [1, 1]
