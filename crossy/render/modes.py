"""Gymnasium's `rgb_array` and `human` modes for one game."""

import warnings

import numpy as np
import pygame

from crossy.errors import InputError
from crossy.game import Game
from crossy.render.pose import Pose, pose_at, step_poses
from crossy.render.renderer import SIZE, Renderer, pixels
from crossy.render.window import Window
from crossy.state import Record


class Screen:
    """Pictures of a game. If `live`, they go to a window, for as long as there is one."""

    def __init__(self, game: Game, live: bool) -> None:
        self._game, self._renderer = game, Renderer(game.rules)
        self._window: Window | None = None
        try:
            self._window = Window(instead='use render_mode="rgb_array" or "ansi"') if live else None
        except InputError as error:  # not raised, or Gymnasium's check_env would fail on every server
            warnings.warn(str(error), stacklevel=2)

    def frame(self) -> np.ndarray:
        """The game as it stands."""
        surface = pygame.Surface(SIZE)
        self._renderer.draw(surface, self._game, self._pose())
        return pixels(surface)

    def show(self, before: Record | None = None) -> None:
        """Show the game as it stands or, given the player's record before it, each tick of the last step."""
        poses = [self._pose()] if before is None else step_poses(self._game.rules, before, self._game.player)
        for pose in poses:
            if self._window is not None and not self._window.closed:
                self._renderer.draw(self._window.surface, self._game, pose)
                self._window.show()

    def close(self) -> None:
        if self._window is not None:
            self._window.close()

    def _pose(self) -> Pose:
        player = self._game.player
        return pose_at(self._game.rules, player, player, int(player.tick))
