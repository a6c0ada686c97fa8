"""The training side of `train --watch`. The window is a process of its own, `ai.views.live_window`.

Messages go one way, down the window's standard input, and a thread does the writing. So a window that
is slow, stopped or closed holds up nothing, and the end of the input tells it that training is gone.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Self

import cloudpickle
import numpy as np

from ai.learners.base import Learner
from ai.policies.base import Program
from ai.policies.scripted import Random
from ai.tasks.interface import Interface
from ai.training.loop import Training
from ai.training.metrics import training_metrics
from ai.views.stages import stage_of
from crossy.render import check_display

MAX_GHOSTS, MAX_GHOST_WEIGHTS = 512, 4_000_000
_CAST_SECONDS = 1.0  # the least time between two copies of the players
_CAST_SHARE = 0.005  # the most of training's time that making them takes
_SEND_SECONDS = 0.1
_UNSENT_ROWS = 10_000  # beyond which the oldest are dropped
_NO_DISPLAY = "leave out --watch, and record the trained model with `crossy watch MODEL --gif FILE`"


class Cast(NamedTuple):
    """The players of one moment of training. As programs, they need no code of a user's own learner."""

    interface: Interface
    iteration: int
    champion: Program | Random
    ghosts: list[Program]
    population: int  # of which the ghosts may be a part


class Bulletin(NamedTuple):
    """What the curves need of one iteration."""

    label: str
    progress: float
    steps: int
    metrics: dict[str, float]  # validation and best_eval, then those for the small charts
    has_players: bool = False  # whether casts come too


class LiveWindow:
    """An observer for `train`, within a `with` block: `train(..., observers=[window])`."""

    def __init__(self) -> None:
        check_display(_NO_DISPLAY)
        self._bulletins: deque[Bulletin] = deque(maxlen=_UNSENT_ROWS)
        self._casts: deque[bytes] = deque(maxlen=1)
        self._cast_due = 0.0
        self._last_common = ""  # the last column of a row that is not the learner's own
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ai.views.live_window"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # out of the reach of Ctrl-C, as is the flag's purpose on Windows
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.process.kill()  # it has nothing to save
        self.process.wait()
        self._sender.join()

    def __call__(self, training: Training, row: Mapping[str, float]) -> None:
        if self._ended.is_set():
            return
        label, task = training.config.label, training.task
        has_players = stage_of(task).shows_training
        if not self._last_common:
            *_, self._last_common = training_metrics(np.zeros(0, task.episode_type), task)
            for past in training.history[:-1]:  # all that a resumed run remembers of its curve
                self._bulletins.append(
                    Bulletin(label, 0.0, past["steps"], {"best_eval": past["best_eval"]}, has_players)
                )
        names = list(row)
        own = [name for name in names[names.index(self._last_common) + 1 :] if "/" not in name]
        metrics = {name: row[name] for name in ("validation", "best_eval", "score_mean", *own)}
        self._bulletins.append(Bulletin(label, training.progress, int(row["steps"]), metrics, has_players))
        started = time.monotonic()
        if has_players and started >= self._cast_due:
            self._casts.append(cloudpickle.dumps(cast_of(training)))  # now, before the learner changes them
            self._cast_due = started + max((time.monotonic() - started) / _CAST_SHARE, _CAST_SECONDS)

    def _send(self) -> None:
        assert self.process.stdin is not None
        with suppress(OSError), self.process.stdin as pipe:  # the error is that of a closed window
            while not self._ended.wait(_SEND_SECONDS):
                while self._casts:
                    pipe.write(self._casts.popleft())
                while self._bulletins:
                    pipe.write(pickle.dumps(self._bulletins.popleft()))
                pipe.flush()
        self._ended.set()


def cast_of(training: Training) -> Cast:
    learner, best = training.learner, training.best.policy
    if isinstance(best, Random):  # it has no program, and no ghosts that play as it does
        return Cast(training.task.interface, training.iteration, best, [], 0)
    champion = best.program()
    # The inherited method asks for candidates, and in a user's learner that may draw random numbers.
    population = () if type(learner).population is Learner.population else learner.population()
    most = min(MAX_GHOSTS, MAX_GHOST_WEIGHTS // max(len(champion.weights), 1))
    ghosts = [policy.program() for policy in population[:most]]
    return Cast(training.task.interface, training.iteration, champion, ghosts, len(population))
