"""Running jobs on other processes. A job's result never depends on where or how often it ran."""

import os
import pickle
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, Self

import loky
import psutil

from ai.errors import RunError
from crossy.errors import InputError

MAX_WORKERS = 256
_ATTEMPTS = 4  # for a job whose worker dies
_CHECK_SECONDS = 1.0
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")


class Pool:
    """Local worker processes, started on first need. With one worker, jobs run in this process.

    Workers are fresh interpreters on every system, and do not import the calling script.
    """

    def __init__(self, workers: int | None = None) -> None:
        self.size = min(loky.cpu_count(), MAX_WORKERS) if workers is None else workers
        if not 1 <= self.size <= MAX_WORKERS:
            raise InputError(
                f"cannot use {workers} workers; use 1 to {MAX_WORKERS}, or leave it out for all cores"
            )
        self.threads = self.size  # that a job in this process may use instead
        self.is_remote = False  # whether workers may lack this machine's files
        self._executor: Executor | None = None
        self._greeting: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """`function(*job)` for each job, in order. Until the workers are up, this process does them."""
        results: list[Any] = []
        while len(results) < len(jobs) and not self._is_up():
            results.append(function(*jobs[len(results)]))
            if self.size > 1 and self._greeting is None:  # only now, as that job may have compiled code
                self._greeting = self._submit(_greet)
        rest = {index: future.result() for index, future in self.completed(function, jobs[len(results) :])}
        return results + [rest[index] for index in range(len(rest))]

    def completed(
        self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Future[Any]]]:
        """Yield each job's index and finished future. A job whose worker dies is done again."""
        waiting = deque(range(len(jobs)))
        running: dict[Future[Any], int] = {}
        deaths: Counter[int] = Counter()
        while waiting or running:
            # A death breaks every running job. Those that met two run alone, to spare the others.
            while waiting and len(running) < self.size:
                if running and max(deaths[index] for index in (waiting[0], *running.values())) >= 2:
                    break
                running[self._submit(function, *jobs[waiting[0]])] = waiting[0]
                waiting.popleft()
            for future in self._wait(list(running)):
                index = running.pop(future)
                if isinstance(future.exception(), BrokenExecutor):
                    deaths[index] += 1
                    if deaths[index] < _ATTEMPTS:
                        waiting.appendleft(index)
                        continue
                    future = _run_here(_give_up)
                elif isinstance(future.exception(), pickle.PicklingError):
                    future = _run_here(_cannot_send)
                yield index, future

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        if isinstance(self._executor, loky.ProcessPoolExecutor):
            _break_if_stuck(self._executor)
            self._executor.shutdown(kill_workers=True)
        self._executor = self._greeting = None

    def _is_up(self) -> bool:
        return self._greeting is not None and self._greeting.done()

    def _wait(self, futures: list[Future[Any]]) -> set[Future[Any]]:
        while not (done := wait(futures, _CHECK_SECONDS, FIRST_COMPLETED).done):
            if isinstance(self._executor, loky.ProcessPoolExecutor):
                _break_if_stuck(self._executor)
        return done

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if self.size == 1:
            return _run_here(function, *arguments)
        if self._executor is not None:
            try:
                return self._executor.submit(function, *arguments)
            except BrokenExecutor:
                self.close()
        self._executor = loky.ProcessPoolExecutor(
            self.size, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        with _deaf_to_ctrl_c():
            return self._executor.submit(function, *arguments)


def open_pool(workers: int | None = None, cluster: str | None = None) -> Pool:
    """Local workers, or those of the Dask scheduler at the address `cluster`."""
    if cluster is None:
        return Pool(workers)
    if workers is not None:
        raise InputError("--workers and --cluster exclude each other; a cluster's own workers are all used")
    return import_module("ai.parallel.cluster").ClusterPool(cluster)


def _run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*arguments))
    except Exception as error:
        future.set_exception(error)
    return future


def _give_up() -> None:
    raise RunError(f"a worker died {_ATTEMPTS} times on one job; is memory short? Try --workers 1")


def _cannot_send() -> None:
    raise RunError("your own code cannot be sent to a worker; name it as my.py:name, or use one worker")


def _break_if_stuck(executor: Any) -> None:
    """If a worker dies halfway through sending a result, loky waits for the rest until the pipe closes."""
    workers = list((executor._processes or {}).values())
    if any(worker.exitcode for worker in workers):
        for worker in workers:
            with suppress(psutil.Error):
                if worker.exitcode is None:
                    psutil.Process(worker.pid).kill()
        with suppress(OSError):
            executor._result_queue._writer.close()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started within inherit a blocked SIGINT, so one cannot hit them while they import."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    for package in ("loky.backend", "multiprocessing"):  # each would unblock the signal as it starts
        import_module(f"{package}.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    with suppress(OSError):
        os.dup2(2, 1)  # standard output is for the parent's result, not for what a user's code prints
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    finally:
        os._exit(1)


def _greet() -> None:
    """Load the compiled game, so that the first real job finds a worker that is up."""
    import_module("ai.training.evaluation").evaluate("forward", maps=1, workers=1)
