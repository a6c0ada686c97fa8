"""A game that is played a step at a time, and seen a tick at a time."""

from collections import namedtuple
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, cast

import numpy as np

from ai.tasks.crossy.players import observe
from ai.tasks.model import Model
from ai.views.game.replays import Level, moves_of
from crossy import Game
from crossy.render import ENDING_TICKS, Pose, pose_at
from crossy.state import PLAYER

_AFTERMATH_TICKS = ENDING_TICKS + 42  # time to read how it ended

# A copy of a player's record. Its fields are much faster to read, which a population needs.
_Moment = cast(Any, namedtuple)("_Moment", PLAYER.names)


class MoveSource(Protocol):
    def moves(self, game: Game) -> Iterator[int]: ...


class Playback:
    """The step on show runs from `before` to `after`. It was chosen on seeing `observation`.

    That is of the kind which the model `seen_by` reads; without one, it is not kept.
    """

    def __init__(self, level: Level, player: MoveSource | Model, seen_by: Model | None = None) -> None:
        self.game, self.tick = level.game(), 0.0
        self.actions: list[int] = []
        self.before = self.after = _Moment(*self.game.player.item())
        self._seen_by = seen_by
        self._look()
        self._moves = moves_of(player, self.game)
        self._stopped = False  # by running out of moves, in a game that had not ended

    @property
    def over(self) -> bool:
        """Whether the last step has been seen to its end."""
        return self._stopped or bool(self.after.end and self.tick >= self.after.tick)

    @property
    def finished(self) -> bool:
        """Whether there is nothing more to see."""
        return self.over and self.tick >= self.after.tick + _AFTERMATH_TICKS

    def advance_to(self, tick: float) -> None:
        """Play on. On the tick between two steps, the later one is on show."""
        self.tick = tick
        while tick >= self.after.tick and not self.over:
            action = next(self._moves, None)
            if action is None:
                self._stopped = True
                return
            self._look()
            self.game.step(action)
            self.actions.append(action)
            self.before, self.after = self.after, _Moment(*self.game.player.item())

    def pose(self) -> Pose:
        tick = self.after.tick if self._stopped else self.tick
        return pose_at(self.game.rules, self.before, self.after, tick)

    def _look(self) -> None:
        self.observation = observe(self._seen_by, self.game) if self._seen_by else np.zeros(0)


def ghost_poses(ghosts: Iterable[Playback], tick: float) -> list[Pose]:
    """Bring other players of the map to `tick`, and return the poses of those still to be seen."""
    poses = []
    for ghost in ghosts:
        if not ghost.finished:
            ghost.advance_to(tick)
            poses.append(ghost.pose())
    return poses
