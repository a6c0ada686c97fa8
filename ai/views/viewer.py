"""What all episodes on show share, in a window or in a recording: the options, the clock and the keys."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import Field

from ai.tasks.base import Task
from ai.tasks.model import Model
from ai.wording import printable
from crossy import InputError
from crossy.render import pygame
from crossy.render.panels import draw_footer
from crossy.render.renderer import MAX_SIDE, MIN_SIDE
from crossy.schema import Schema

MAX_SECONDS = 600
MAX_FPS = 50  # browsers slow down a GIF whose frames are shorter
MAX_RACERS = 8
SLOWEST, FASTEST = 1 / 16, 64.0
Size = tuple[int, int]


class Viewing(Schema):
    """How an episode is shown. Times are in seconds."""

    overlay: bool = False
    network: bool = False
    speed: float = Field(default=1.0, ge=SLOWEST, le=FASTEST)
    start: float | None = Field(default=None, ge=0, le=1e9)  # into the episode
    last: float | None = Field(default=None, ge=0, le=1e9)  # before its end
    seconds: float | None = Field(default=None, gt=0, le=MAX_SECONDS)  # of a recording, or a window's life
    size: tuple[int, ...] | None = Field(default=None, min_length=2, max_length=2)
    fps: int | None = Field(default=None, ge=1, le=MAX_FPS)

    @classmethod
    def of(cls, options: Mapping[str, Any], is_recorded: bool) -> Self:
        viewing = cls.parse(options, "option", "--")
        if viewing.start is not None and viewing.last is not None:
            raise InputError("--start and --last both say where to begin; keep one")
        if viewing.fps is not None and not is_recorded:
            raise InputError("--fps is a recording's frame rate; add --video or --gif, or leave it out")
        if viewing.size and not MIN_SIDE <= min(viewing.size) <= max(viewing.size) <= MAX_SIDE:
            raise InputError(f"--size takes sides of {MIN_SIDE} to {MAX_SIDE} pixels")
        return viewing

    def size_or(self, default: Size) -> Size:
        width, height = self.size or default
        return width, height

    def beginning(self, length: float) -> float:
        """The second at which to begin showing an episode that lasts `length` seconds."""
        return min(self.start or 0, length) if self.last is None else max(length - self.last, 0)

    def check_start(self, length: float) -> None:
        if (self.start or 0) > length:
            raise InputError(f"--start is past the end, at {length:.1f} s; lower it, or use --last")

    def refuse_insides(self, reason: str) -> None:
        if self.overlay or self.network:
            raise InputError(f"{reason}; leave out --overlay and --network")


class Entrant(NamedTuple):
    """A player to be shown, with the task that it plays."""

    name: str
    model: Model
    task: Task

    def tag(self, letters: int) -> str:
        """Its name, cut to size. The end of a path says the most."""
        name = printable(self.name)
        return name if len(name) <= letters else f"...{name[3 - letters :]}"


class Viewer(ABC):
    """One map on show, with one player or several."""

    size: Size
    episodes: Sequence[Any]  # each player's, whole; as text, each says how it went
    keys = "Space pause    Up/Down speed    R again    N next map    Esc quit"

    def __init__(self, viewing: Viewing) -> None:
        self.viewing, self.speed, self.paused = viewing, viewing.speed, False

    @property
    @abstractmethod
    def finished(self) -> bool:
        """Whether there is nothing more to see on this map."""

    @property
    @abstractmethod
    def status(self) -> str:
        """Which map is on show, and how far it has got."""

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def next_map(self) -> None: ...

    @abstractmethod
    def play_on(self, seconds: float) -> None:
        """Let some of the episode's own time pass."""

    @abstractmethod
    def draw(self, surface: pygame.Surface) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Let go of its environments."""

    def advance(self, seconds: float) -> None:
        """Let time pass on the clock, which `speed` makes more or less of the episode's."""
        if not (self.paused or self.finished):
            self.play_on(seconds * self.speed)

    def press(self, key: int) -> None:
        match key:
            case pygame.K_SPACE:
                self.paused = not self.paused
            case pygame.K_UP | pygame.K_DOWN:
                self.speed = min(max(self.speed * (2 if key == pygame.K_UP else 0.5), SLOWEST), FASTEST)
            case pygame.K_r:
                self.restart()
            case pygame.K_n:
                self.next_map()

    def draw_status(self, surface: pygame.Surface) -> None:
        draw_footer(
            surface, [f"{self.status}    speed {self.speed:g}" + "    paused" * self.paused, self.keys]
        )
