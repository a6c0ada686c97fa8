"""The window of `train --watch`, as a process that reads what `ai.views.live` sends."""

import os
import pickle
import sys
import threading
from dataclasses import dataclass
from queue import SimpleQueue

from ai.policies.base import Policy, Program
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.model import Model
from ai.views.live import Cast, Report
from ai.views.live_curves import Curves
from ai.views.playback import Playback, ghost_poses
from ai.views.replays import Level
from crossy import InputError
from crossy.render import SIZE, Renderer, Window, draw_text, pygame
from crossy.render.panels import CARD, GREY, draw_footer
from crossy.rules import TICKS_PER_SECOND

_CURVES_WIDTH = 500
WINDOW_SIZE = SIZE[0] + _CURVES_WIDTH, SIZE[1]
ROUND_TICKS = 8 * TICKS_PER_SECOND  # after which newer players take over; an episode can outlast a run
_CURVE_FRAMES = 15  # between two drawings of the curves
_HELP = "N newest players    Esc close the window; training goes on"


@dataclass(frozen=True, eq=False)
class _Sent(Policy):
    kind = "sent"
    sent: Program

    def program(self) -> Program:
        return self.sent

    def is_sound(self) -> bool:
        return False  # never stored


class Round:
    """The champion on one dev map, among the ghosts of the population."""

    def __init__(self, cast: Cast, seed: int) -> None:
        interface = cast.interface
        assert isinstance(interface, GameInterface)
        self.cast, self.level, self._renderer = cast, Level(interface.rules, seed), Renderer(interface.rules)
        policies = (
            one if isinstance(one, Policy) else _Sent(len(interface.inputs), interface.actions, one)
            for one in (cast.champion, *cast.ghosts)
        )
        self.champion, *self.ghosts = (Playback(self.level, Model(one, interface)) for one in policies)

    def draw_next(self, surface: pygame.Surface) -> None:
        champion, cast = self.champion, self.cast
        champion.advance_to(champion.tick + 1)
        self._renderer.draw(surface, champion.game, champion.pose(), ghost_poses(self.ghosts, champion.tick))
        status = f"the champion at iteration {cast.iteration:,}    map {self.level.map}"
        if self.ghosts:
            status += f"    {sum(not ghost.over for ghost in self.ghosts)} of {len(self.ghosts)} ghosts alive"
        if len(self.ghosts) < cast.population:
            status += f" (population {cast.population:,})"
        draw_footer(surface, [status, _HELP])


class Dashboard:
    def __init__(self) -> None:
        self.curves, self._frames = Curves(), 0
        self.round: Round | None = None
        self._newest: Cast | None = None

    def receive(self, message: Cast | Report) -> None:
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
        board = surface.subsurface((0, 0), SIZE)
        if self.round:
            self.round.draw_next(board)
        else:
            board.fill(CARD)
            draw_text(board, "Only Crossy can be drawn", board.get_rect().center, 20, GREY, "center", None)
        if self._frames % _CURVE_FRAMES == 0:
            self.curves.draw(surface.subsurface(SIZE[0], 0, _CURVES_WIDTH, SIZE[1]))
        self._frames += 1

    def _is_over(self, shown: Round) -> bool:
        outdated = shown.champion.tick >= ROUND_TICKS and shown.cast is not self._newest
        return outdated or shown.champion.finished


def main() -> None:
    inbox: SimpleQueue[Cast | Report] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    dashboard = Dashboard()
    dashboard.receive(inbox.get())  # so that a run which is refused opens no window
    try:
        window = Window(WINDOW_SIZE, "Crossy: training", instead="training goes on without one")
    except InputError as error:
        sys.exit(str(error))
    with window:
        while not window.closed:
            for _ in range(inbox.qsize()):
                dashboard.receive(inbox.get())
            dashboard.draw_next(window.surface)
            if pygame.K_n in window.pressed():
                dashboard.next_round()


def _listen(inbox: SimpleQueue[Cast | Report]) -> None:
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
