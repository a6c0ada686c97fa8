"""Distilling a trained model into a decision tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ai.analysis.trees.repair import LEAVES_FOR_ONE
from ai.analysis.trees.student import Student
from ai.memory import check_memory
from ai.parallel.pool import Pool
from ai.policies.base import Policy
from ai.policies.scripted import Scripted
from ai.policies.tree import MAX_LEAVES, Tree
from ai.storage.files import output_file
from ai.storage.registry import LOGDIR
from ai.tasks.base import Task
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.task import GameTask
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training.banks import MAX_RUN_SEED, bank
from ai.training.evaluation import Evaluation, prepare
from ai.training.gate import Gate
from ai.training.settings import EvalSettings
from crossy import ENV_ID, FEATURES, InputError
from crossy.rules import ACTION_NAMES

LEAVES, ROUNDS = 600, 24
MAX_INPUTS, MAX_ACTIONS = 2000, 256
_SAMPLES = {True: 56_000, False: 8_000}  # a round, by whether it is the game; other steps cost far more
_VALIDATION_MAPS = {True: 500, False: 40}


@dataclass(frozen=True)
class Distillation:
    model: Model
    repairs: int | None  # the leaves that repairs added, if it was repaired
    test: Evaluation
    teacher_test: Evaluation

    @property
    def tree(self) -> Tree:
        assert isinstance(self.model.policy, Tree)
        return self.model.policy

    def to_json(self) -> dict[str, Any]:
        return {
            "leaves": self.tree.leaves,
            "test_score": self.test.mean,
            "teacher_score": self.teacher_test.mean,
            "ci95": self.test.ci95,
            "depth": self.tree.depth,
            "repairs": self.repairs,
            "best_eval": self.model.about["best_eval"],
            "rules": self.test.rules,
        }


def distill(
    model: str | Path | Model,
    out: str | Path | None = None,
    *,
    max_leaves: int | None = None,
    safe: bool = False,
    rounds: int | None = None,
    samples: int | None = None,
    seed: int = 0,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    logdir: str | Path = LOGDIR,
    on_round: Callable[[float, float], None] | None = None,
) -> Distillation:
    """Fit a tree to a model, test both, and write the tree to `out` if that is given.

    With `safe` the tree is repaired until `verify` proves it. `max_leaves` counts the repairs' leaves;
    without it they come on top of `LEAVES`. `on_round` gets the share that is done, and `best_eval`.
    """
    teacher, task = prepare(model, env, settings, logdir)
    if safe and not isinstance(task, GameTask):
        raise InputError(
            f"only the game says which actions are fatal; leave out --safe for {task.interface.env}"
        )
    if safe and max_leaves is not None and max_leaves < LEAVES_FOR_ONE:
        raise InputError(
            f"a proved tree needs a leaf for each action; raise --max-leaves to {LEAVES_FOR_ONE}"
        )
    path = None if out is None else output_file(out)
    if path and path.exists() and isinstance(model, str | Path) and path.resolve() == Path(model).resolve():
        raise InputError(f"{path} is the teacher; name another file with --out")
    with Pool(workers) as pool:
        student = enrol(teacher, task, max_leaves, rounds, samples, seed)
        tree, best_eval = teach(student, task, pool, on_round)
        repairs = None
        if safe:
            tree, repairs = student.repaired(tree, max_leaves)
            best_eval = _validation_score(tree, student.task, pool)
        result = as_model(tree, student.task, {"algo": "distill", "seed": seed, "best_eval": best_eval})
        if path:
            result.save(path)
        maps = bank("test", EvalSettings.parse({}).test_maps)
        test, teacher_test = (
            Evaluation(own.play([policy], maps, pool)[0], own, "test")
            for policy, own in ((tree, student.task), (teacher.policy, task))
        )
    return Distillation(result, repairs, test, teacher_test)


def enrol(
    teacher: Model,
    task: Task,
    leaves: int | None = None,
    rounds: int | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Student:
    """A student for a teacher that plays `task`. On the game it sees all, whatever the teacher reads."""
    if isinstance(teacher.policy, Scripted):
        raise InputError(f"{teacher.policy.kind} does not play from observations; give a trained model")
    is_game = isinstance(task, GameTask)
    task = GameTask.of(task.rules, FEATURES) if isinstance(task, GameTask) else task
    inputs, actions = len(task.interface.inputs), task.interface.actions
    if inputs > MAX_INPUTS or actions > MAX_ACTIONS:
        raise InputError(
            f"{task.interface.env} has {inputs:,} inputs and {actions:,} actions; "
            f"distil a model with at most {MAX_INPUTS:,} and {MAX_ACTIONS}"
        )
    leaves = _within("--max-leaves", leaves, LEAVES, 1, MAX_LEAVES // LEAVES_FOR_ONE)
    rounds = _within("--rounds", rounds, ROUNDS, 1, 1000)
    samples = _within("--samples", samples, _SAMPLES[is_game], 100, 10**7)
    seed = _within("--seed", seed, 0, 0, MAX_RUN_SEED)
    size = samples * (20 * inputs + rounds * (400 + 12 * actions))  # one round in full, and all as levels
    check_memory(size, f"{rounds:,} rounds of {samples:,} samples", "--samples or --rounds")
    return Student(teacher, task, leaves, rounds, samples, seed)


def teach(
    student: Student, teachers_task: Task, pool: Pool, on_round: Callable[[float, float], None] | None = None
) -> tuple[Tree, float]:
    """The round's tree with the best validation mean, and that mean. It stops once the teacher is matched."""
    target = _validation_score(student.teacher.policy, teachers_task, pool)
    gate = _gate(student.task, pool)
    while student.round < student.rounds and not gate.best_eval >= target:
        gate.validate([student.advance()])
        if on_round:
            on_round(student.round / student.rounds, gate.best_eval)
    assert isinstance(gate.best, Tree)
    return gate.best, gate.best_eval


def as_model(tree: Tree, task: Task, about: dict[str, Any]) -> Model:
    """On the game, the model names just the entries that the tree tests."""
    if not isinstance(task, GameTask):
        return Model(tree, task.interface, about)
    is_used = np.isin(np.arange(tree.inputs), tree.nodes)
    names = tuple(name for name, used in zip(task.interface.inputs, is_used, strict=True) if used)
    return Model(
        tree.rewired(is_used.cumsum() - 1, len(names)), GameInterface(inputs=names, rules=task.rules), about
    )


def rules_of(model: str | Path | Model, logdir: str | Path = LOGDIR) -> str:
    """A tree as rules, with the names of its inputs and actions."""
    model = load(model, logdir)
    if not isinstance(model.policy, Tree):
        raise InputError(f"only a tree has rules, and this is a {model.policy.kind}; distil it first")
    interface = model.interface
    if interface.env == ENV_ID:
        return model.policy.rules(interface.inputs, ACTION_NAMES)
    inputs = [name.encode("unicode_escape").decode() for name in interface.inputs]  # they come from a file
    return model.policy.rules(
        inputs, [f"action {interface.first_action + at}" for at in range(interface.actions)]
    )


def _gate(task: Task, pool: Pool) -> Gate:
    return Gate(task, _VALIDATION_MAPS[isinstance(task, GameTask)], pool)


def _validation_score(policy: Policy, task: Task, pool: Pool) -> float:
    return _gate(task, pool).validate([policy])[0]


def _within(option: str, value: int | None, default: int, least: int, most: int) -> int:
    if value is None:
        return default
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{option} cannot be {value}; use a whole number from {least:,} to {most:,}")
    return int(value)
