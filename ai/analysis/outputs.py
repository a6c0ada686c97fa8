"""What a command reads, and so what its outputs must not replace."""

from pathlib import Path
from typing import Any

from ai.tasks.loading import model_file
from crossy.errors import InputError


def file_of(model: Any, logdir: str | Path) -> Path | None:
    """The file that MODEL is read from, if it has one."""
    try:
        return model_file(model, logdir) if isinstance(model, str | Path) else None
    except InputError:  # a fixed player, a user's agent, or a mistake that loading will name
        return None
