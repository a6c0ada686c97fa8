"""The window of `train --watch`, as a process that reads what `ai.views.live` sends."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue

from ai.views.game.rounds import Round
from ai.views.live import Bulletin, Cast
from ai.views.live_curves import Curves
from crossy import InputError
from crossy.render import SIZE, Window, pygame
from crossy.rules import TICKS_PER_SECOND

_CURVES_WIDTH = 500
ROUND_TICKS = 8 * TICKS_PER_SECOND  # after which newer players take over; an episode can outlast a run
_CURVE_FRAMES = 15  # between two drawings of the curves


class Dashboard:
    def __init__(self) -> None:
        self.curves, self._frames = Curves(), 0
        self.round: Round | None = None
        self._newest: Cast | None = None

    @property
    def size(self) -> tuple[int, int]:
        has_players = self._newest is not None or self.curves.latest.has_players
        return SIZE[0] * has_players + _CURVES_WIDTH, SIZE[1]

    def receive(self, message: Cast | Bulletin) -> None:
        if isinstance(message, Cast):
            self._newest = message
        else:
            self.curves.add(message)

    def next_round(self) -> None:
        if self._newest:
            self.round = Round(self._newest, self.round.level.map + 1 if self.round else 0)

    def draw_next(self, surface: pygame.Surface) -> None:
        """Draw the next frame, on the surface that holds the last."""
        if self.round is None or self._is_over(self.round):
            self.next_round()
        if self.round:
            self.round.draw_next(surface.subsurface((0, 0), SIZE))
        if self._frames % _CURVE_FRAMES == 0:
            self.curves.draw(surface.subsurface(surface.width - _CURVES_WIDTH, 0, _CURVES_WIDTH, SIZE[1]))
        self._frames += 1

    def _is_over(self, shown: Round) -> bool:
        outdated = shown.champion.tick >= ROUND_TICKS and shown.cast is not self._newest
        return outdated or shown.champion.finished


def main() -> None:
    inbox: SimpleQueue[Cast | Bulletin] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    dashboard = Dashboard()
    dashboard.receive(inbox.get())  # so that a run which is refused opens no window
    try:
        window = Window(dashboard.size, "Crossy: training", instead="training goes on without one")
    except InputError as error:
        sys.exit(str(error))
    with window:
        while not window.closed:
            for _ in range(inbox.qsize()):
                dashboard.receive(inbox.get())
            dashboard.draw_next(window.surface)
            if pygame.K_n in window.pressed():
                dashboard.next_round()


def _listen(inbox: SimpleQueue[Cast | Bulletin]) -> None:
    """The input ends when training does, however it does, and this process with it."""
    try:
        # Not `sys.stdin`, whose lock this thread would hold while the interpreter shuts down.
        with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
            while True:
                inbox.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
