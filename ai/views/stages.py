"""Which stage shows which task."""

from ai.tasks.base import Task
from ai.tasks.crossy.task import GameTask
from ai.tasks.crossy.wrapped import WrappedGameTask
from ai.views.game.stage import GameStage, WrappedGameStage
from ai.views.stage import Stage

_STAGES: dict[type, Stage] = {
    GameTask: GameStage(),
    WrappedGameTask: WrappedGameStage(),
    Task: Stage(),
}  # the first that fits


def stage_of(task: Task) -> Stage:
    return next(stage for kind, stage in _STAGES.items() if isinstance(task, kind))
