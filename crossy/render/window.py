"""A window that shows frames at an even pace."""

import os
import sys
import time
from typing import Self

import pygame

from crossy.errors import InputError
from crossy.render.renderer import SIZE
from crossy.rules import TICKS_PER_SECOND

_NO_DISPLAY = "there is no display to open a window on"
_INVISIBLE_DRIVERS = ("dummy", "offscreen")  # SDL falls back on these without a word


class Window:
    """Draw on `surface`, then call `show`. A process has one window at a time.

    Without a display this raises an `InputError`, whose message ends with the advice `instead`.
    """

    def __init__(
        self, size: tuple[int, int] = SIZE, title: str = "Crossy", instead: str = "use --gif FILE"
    ) -> None:
        if not _start_display():
            raise InputError(f"{_NO_DISPLAY}; {instead}")
        self.surface = pygame.display.set_mode(size)
        pygame.display.set_caption(title)
        self._due = time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return not pygame.display.get_init() or pygame.display.get_surface() is not self.surface

    def show(self, fps: float = TICKS_PER_SECOND) -> list[pygame.Event]:
        """Show the surface when its frame is due, and return the events since the last call.

        The close button closes the window, after which its surface must not be drawn on.
        """
        if self.closed:
            return []
        now = time.perf_counter()
        self._due = max(self._due + 1 / fps, now)  # pygame's Clock counts whole milliseconds: 62.5 a second
        time.sleep(self._due - now)
        pygame.display.flip()
        events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in events):
            self.close()
        return events

    def pressed(self) -> list[int]:
        """Like `show`, but return the keys that were pressed. Escape and Q close the window."""
        keys = [event.key for event in self.show() if event.type == pygame.KEYDOWN]
        if pygame.K_ESCAPE in keys or pygame.K_q in keys:
            self.close()
        return keys

    def close(self) -> None:
        if not self.closed:
            pygame.display.quit()


def check_display(instead: str) -> None:
    """Refuse, with the advice `instead`, unless a window can be opened."""
    if pygame.display.get_init():
        return
    if not _start_display():
        raise InputError(f"{_NO_DISPLAY}; {instead}")
    pygame.display.quit()


def _start_display() -> bool:
    chosen = bool(os.environ.get("SDL_VIDEODRIVER"))
    if sys.platform == "linux" and not (
        chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        return False
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL turns SIGTERM into a closed window
    try:
        pygame.display.init()
    except pygame.error:
        return False
    if chosen or pygame.display.get_driver() not in _INVISIBLE_DRIVERS:
        return True
    pygame.display.quit()
    return False
