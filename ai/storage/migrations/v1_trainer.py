"""From format 1 to 2: the trainer and the tasks."""

from typing import Any


def upgrade_config(config: dict[str, Any]) -> None:
    """Give settings that format 1 lacks the values that keep the run as it was."""


def upgrade_state(state: dict[str, Any], config: dict[str, Any]) -> None:
    """Bring a checkpoint's state to the fields that are now declared."""
