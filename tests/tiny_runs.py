"""Runs that take a moment, whatever the learners' defaults are."""

import signal
from pathlib import Path

import numpy as np

import ai
from ai.learners import find_learner
from ai.storage.metrics import read_metrics

_SMALL = {
    "pop": 8,
    "maps": 3,
    "final_maps": 4,
    "envs": 4,
    "rollout": 16,
    "hidden": [2],
    "buffer": 48,
    "batch": 16,
}


def tiny(algo, **more):
    fields = find_learner(algo).Settings.model_fields
    common = {"algo": algo, "steps": 3000, "eval.every": 2, "eval.maps": 40, "eval.test_maps": 10}
    if "env" not in more:
        common["game.step_limit"] = 20  # so that a generation is at most a fifth of the budget
    return common | {name: value for name, value in _SMALL.items() if name in fields} | more


def as_options(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


def train(algo="ga", *, workers=1, logdir="runs", observers=(), tensorboard=True, **more):
    how = {"workers": workers, "logdir": logdir, "observers": observers, "tensorboard": tensorboard}
    return ai.train(settings=tiny(algo, **more), **how)


def ctrl_c_at(iteration):
    def observe(training, _):
        if training.iteration == iteration and not training.done:
            signal.raise_signal(signal.SIGINT)

    return observe


def interrupted(algo="ga", at=3, logdir="runs", **more):
    """The folder of a run that Ctrl-C stopped after iteration `at`."""
    try:
        train(algo, logdir=logdir, observers=[ctrl_c_at(at)], **more)
    except ai.Interrupted:
        return Path(logdir, algo, Path(logdir, algo, "latest").read_text().strip())
    raise AssertionError(f"{algo} had finished by iteration {at}")


def outcome(run):
    """All that must repeat: each saved model's arrays, and the log without its timings."""
    models = {}
    for path in [run / "best.npz", *sorted(run.glob("best/*.npz"))]:
        with np.load(path) as arrays:
            models[path.name] = {name: arrays[name].tobytes() for name in arrays}
    log = {name: column.tobytes() for name, column in read_metrics(run).items() if "second" not in name}
    assert log
    return models, log


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}
