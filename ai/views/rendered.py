"""Showing any environment through the pictures that it renders itself; several players side by side."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from ai.tasks.base import Task
from ai.tasks.gymnasium.camera import Camera
from ai.tasks.gymnasium.task import GymTask
from ai.views.viewer import Entrant, Size, Viewer, Viewing
from ai.wording import score_text
from crossy.render import draw_text, pygame
from crossy.render.panels import BACKGROUND, GOLD

_AFTERMATH_SECONDS = 1.0  # for which the last picture stays
_BAND, _GAP = 22, 2  # pixels: above each picture, and around it


class RenderedEpisode(NamedTuple):
    map: int
    score: float
    steps: int
    end: str

    @classmethod
    def play(cls, entrant: Entrant, seed: int) -> "RenderedEpisode":
        task = entrant.task
        [[episode]] = task.play([entrant.model.policy], np.array([seed]))
        return cls(seed, float(episode["score"]), int(episode["steps"]), task.end_names[episode["end"]])

    def __str__(self) -> str:
        return f"map {self.map}: score {score_text(self.score)} ({self.end}) after {self.steps:,} steps"


class Reel:
    """One player's pictures, rendered as they are needed."""

    def __init__(self, frames: Iterator[np.ndarray]) -> None:
        self._frames, self.step, self.image = frames, 0, next(frames)

    def wind_to(self, step: int) -> None:
        while self.step < step and (image := next(self._frames, None)) is not None:
            self.step, self.image = self.step + 1, image


class RenderedViewer(Viewer):
    episodes: list[RenderedEpisode]

    def __init__(self, entrants: Sequence[Entrant], seed: int, viewing: Viewing, size: Size) -> None:
        super().__init__(viewing)
        self._entrants = entrants
        with ExitStack() as stack:
            for entrant in entrants:
                stack.callback(entrant.task.close)
            self._cameras = [stack.enter_context(closing(_camera(entrant.task))) for entrant in entrants]
            self._rate = self._cameras[0].frame_rate
            self.episodes = [RenderedEpisode.play(entrant, seed) for entrant in entrants]
            viewing.check_start(self._length)
            self.restart()
            self._opened = stack.pop_all()
        self._across = math.ceil(math.sqrt(len(entrants)))
        self._down = math.ceil(len(entrants) / self._across)
        height, width, _ = self._reels[0].image.shape
        fitting = self._down * (round(size[0] / self._across * height / width) + _BAND)
        self.size = size if viewing.size else (size[0], min(size[1], fitting))

    @property
    def finished(self) -> bool:
        return self._seconds >= self._length + _AFTERMATH_SECONDS

    @property
    def status(self) -> str:
        return f"map {self.episodes[0].map}"

    def restart(self) -> None:
        pairs = zip(self._cameras, self._entrants, strict=True)
        self._reels = [Reel(camera.frames(entrant.model, self.episodes[0].map)) for camera, entrant in pairs]
        self._seconds = 0.0
        self.play_on(self.viewing.beginning(self._length))

    def next_map(self) -> None:
        self.episodes = [
            RenderedEpisode.play(entrant, self.episodes[0].map + 1) for entrant in self._entrants
        ]
        self.restart()

    def play_on(self, seconds: float) -> None:
        self._seconds += seconds
        for reel in self._reels:
            reel.wind_to(math.floor(self._seconds * self._rate + 1e-6))

    def draw(self, surface: pygame.Surface) -> None:
        surface.fill(BACKGROUND)
        width, height = self.size[0] // self._across, self.size[1] // self._down
        for index, reel in enumerate(self._reels):
            row, column = divmod(index, self._across)
            tile = surface.subsurface(column * width, row * height, width, height)
            picture = pygame.image.frombytes(reel.image.tobytes(), reel.image.shape[1::-1], "RGB")
            place = picture.get_rect().fit(_GAP, _BAND, width - 2 * _GAP, height - _BAND - _GAP)
            scale = (
                pygame.transform.smoothscale if place.width < 2 * picture.width else pygame.transform.scale
            )
            tile.blit(scale(picture, place.size), place)
            episode = self.episodes[index]
            state = (
                f"step {reel.step:,}" if reel.step < episode.steps else f"score {score_text(episode.score)}"
            )
            taken = draw_text(tile, state, (width - 6, _BAND / 2), 14, GOLD, "midright", None)
            name = self._entrants[index].tag(max(taken.left // 8, 4))
            draw_text(tile, name, (6, _BAND / 2), 14, anchor="midleft", outline=None)

    def close(self) -> None:
        self._opened.close()

    @property
    def _length(self) -> float:
        return max(episode.steps for episode in self.episodes) / self._rate


def _camera(task: Task) -> Camera:
    assert isinstance(task, GymTask)
    return Camera(task)
