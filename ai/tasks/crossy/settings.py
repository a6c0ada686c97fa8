"""The settings that belong to the game as a task."""

from typing import Any

from pydantic import Field

from ai.tasks.base import TaskSettings
from crossy import Rules


class GameSettings(TaskSettings):
    inputs: tuple[str, ...] = Field(("all",), min_length=1)
    """What the policy reads of the game: groups, entries' names, or patterns such as ahead1_*."""
    game: Rules = Field(default_factory=Rules)

    @property
    def rule_changes(self) -> dict[str, Any]:
        return self.game.changes()
