"""Pictures of an environment that renders."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ai.errors import RunError
from ai.plugins import failure
from ai.tasks.model import Model
from crossy.errors import InputError

if TYPE_CHECKING:
    from ai.tasks.gymnasium.task import GymTask


class Camera:
    """One instance that draws. Close it after any window, since many environments then quit pygame."""

    def __init__(self, task: "GymTask") -> None:
        if not task.renders:
            raise InputError(
                f'{task.maker.name} cannot be drawn, as its metadata lacks the render mode "rgb_array"; '
                "use evaluate --trace to follow an episode"
            )
        self.task = task
        self.episode = task.open("rgb_array")  # its `rewards`, `actions` and `end` go with the last frame
        self.frame_rate: float = self.episode.env.metadata.get("render_fps") or 30

    def frames(self, model: Model, seed: int) -> Iterator[np.ndarray]:
        """The episode of `seed`: a (height, width, 3) array of bytes after its reset, and after each step."""
        for _ in self.task.steps(self.episode, model, seed):
            yield self._frame()

    def close(self) -> None:
        self.episode.close()

    def _frame(self) -> np.ndarray:
        name = self.episode.name
        try:
            frame = np.array(self.episode.env.render())
        except (Exception, SystemExit) as error:
            raise RunError(f"{name} failed to render: {failure(error)}") from error
        if frame.ndim != 3 or frame.shape[2] not in (3, 4) or not frame.size:
            raise RunError(f"{name} rendered the shape {frame.shape}; it should be (height, width, 3)")
        if frame.dtype.kind == "f" and frame.max() <= 1:  # as MinAtar draws
            frame = 255 * frame
        return np.ascontiguousarray(frame[..., :3], np.uint8)
