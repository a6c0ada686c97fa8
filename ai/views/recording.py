"""Recording what a viewer shows, as a video or a GIF."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from ai.storage.files import output_file, replacing
from ai.views.gif import write_gif
from ai.views.video import write_video
from ai.views.viewer import Viewer
from crossy.errors import InputError, require
from crossy.render import pygame

RECORDED_SIZE, RECORDED_SECONDS = (480, 420), 20.0
GIF_FPS, VIDEO_FPS = 20, 30


class Recording(NamedTuple):
    path: Path
    write: Callable[[IO[bytes], Iterable[pygame.Surface], int], None]
    fps: int  # unless the user says otherwise

    @classmethod
    def asked_for(cls, gif: Any, video: Any, inputs: Iterable[Any]) -> "Recording | None":
        """The one that `--gif` or `--video` names, checked before any work. It replaces no input."""
        if gif is not None and video is not None:
            raise InputError("--gif and --video each name the recording; keep one")
        if gif is not None:
            return cls(output_file(gif, ".gif", inputs=inputs), write_gif, GIF_FPS)
        if video is not None:
            require("av", "view")
            return cls(output_file(video, ".mp4", inputs=inputs), write_video, VIDEO_FPS)
        return None

    def record(self, viewer: Viewer) -> None:
        fps = viewer.viewing.fps or self.fps
        with replacing(self.path) as file:
            self.write(file, frames(viewer, fps), fps)


def frames(viewer: Viewer, fps: int) -> Iterator[pygame.Surface]:
    """One surface, drawn anew for each frame, until the episode or the viewing's `seconds` are over."""
    surface = pygame.Surface(viewer.size, depth=32)
    for _ in range(max(round((viewer.viewing.seconds or RECORDED_SECONDS) * fps), 1)):
        viewer.draw(surface)
        yield surface
        if viewer.finished:
            return
        viewer.advance(1 / fps)
