"""The players of a run in progress: its best model among the ghosts of its population."""

from dataclasses import dataclass

from ai.policies.base import Policy, Program
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.model import Model
from ai.views.game.playback import Playback, ghost_poses
from ai.views.game.replays import Level
from ai.views.live import Cast
from crossy.render import Renderer, pygame
from crossy.render.panels import draw_footer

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
        status = f"the best model at iteration {cast.iteration:,}    map {self.level.map}"
        if self.ghosts:
            status += f"    {sum(not ghost.over for ghost in self.ghosts)} of {len(self.ghosts)} ghosts alive"
        if len(self.ghosts) < cast.population:
            status += f" (population {cast.population:,})"
        draw_footer(surface, [status, _HELP])
