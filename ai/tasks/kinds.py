"""The kinds of task, and which of them plays an environment."""

from collections.abc import Mapping
from typing import Any

from ai.tasks.base import Task
from ai.tasks.crossy.task import GameTask
from ai.tasks.crossy.wrapped import WrappedGameTask
from ai.tasks.gymnasium.task import GymTask
from crossy import ENV_ID

DEFAULT_ENV = ENV_ID
# The first that claims an environment plays it.
TASKS: tuple[type[Task], ...] = (GameTask, WrappedGameTask, GymTask)


def task_kind(env: str, settings: Mapping[str, Any] | None = None) -> type[Task]:
    """Code that `env` names may be run, so pass a file's value through `refuse_named_code` first."""
    return next(kind for kind in TASKS if kind.claims(env, settings or {}))
