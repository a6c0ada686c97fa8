"""One player's game on show, with what its model sees and thinks."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ai.tasks.model import Model
from ai.training.evaluation import prepare
from ai.views.game.overlay import cells, draw_labels, draw_preferences, tiles
from ai.views.game.playback import Playback, ghost_poses
from ai.views.game.replays import SavedGame, following_map, open_replay
from ai.views.game.wiring import PANEL_WIDTH, Wiring
from ai.views.viewer import Size, Viewer, Viewing
from crossy import ENV_ID
from crossy.render import Renderer, pygame
from crossy.rules import TICKS_PER_SECOND


class GameViewer(Viewer):
    """`model` is the one that played `episode`, and `play_map` gives its episode on another map."""

    keys = "Space pause    Left/Right step    Up/Down speed    O overlay    R again    N next map    Esc quit"
    episodes: list[SavedGame]

    def __init__(
        self,
        episode: SavedGame,
        viewing: Viewing,
        size: Size,
        model: Model | None = None,
        play_map: Callable[[int], SavedGame] | None = None,
        ghost: SavedGame | None = None,
    ) -> None:
        super().__init__(viewing)
        viewing.check_start(episode.seconds)
        self.episodes, self._model, self._play_map, self._ghost = [episode], model, play_map, ghost
        self._board_size, self.overlay = size, viewing.overlay
        self._wiring = Wiring(model, size[1]) if viewing.network else None
        self.size = size[0] + PANEL_WIDTH * viewing.network, size[1]
        self.restart()

    @property
    def episode(self) -> SavedGame:
        return self.episodes[0]

    @property
    def finished(self) -> bool:
        return self.playback.finished

    @property
    def status(self) -> str:
        return (
            f"map {self.episode.map}    step {len(self.playback.actions):,} of {len(self.episode.actions):,}"
        )

    def restart(self) -> None:
        self._renderer = Renderer(self.episode.rules, self._board_size)
        self._seek(round(self.viewing.beginning(self.episode.seconds) * TICKS_PER_SECOND))

    def next_map(self) -> None:
        if self._play_map:
            self.episodes = [self._play_map(following_map(self.episode.map))]
            self.restart()

    def play_on(self, seconds: float) -> None:
        self.playback.advance_to(self.playback.tick + seconds * TICKS_PER_SECOND)

    def press(self, key: int) -> None:
        match key:
            case pygame.K_RIGHT:
                self.paused = True
                self.playback.advance_to(max(self.playback.after.tick, self.playback.tick))
            case pygame.K_LEFT:
                self.paused = True
                self._seek(max(math.ceil(min(self.playback.tick, self.episode.ticks)) - 1, 0))
                self._seek(self.playback.before.tick)
            case pygame.K_o:
                self.overlay = not self.overlay
            case _:
                super().press(key)

    def draw(self, surface: pygame.Surface) -> None:
        playback, renderer = self.playback, self._renderer
        board, pose = surface.subsurface((0, 0), renderer.size), playback.pose()
        model, ghosts = self._model if self.overlay else None, ghost_poses(self._ghosts, playback.tick)
        seen = list(cells(model, playback)) if model else []
        renderer.draw(board, playback.game, pose, ghosts, hud=False, marks=tiles(seen))
        if model:
            draw_labels(board, renderer, seen)
            draw_preferences(board, model, playback)
        renderer.draw_hud(board, pose)
        if self._wiring:
            panel = surface.subsurface(board.width, 0, PANEL_WIDTH, board.height)
            self._wiring.draw(panel, playback.observation, playback.after.action)

    def draw_status(self, surface: pygame.Surface) -> None:
        super().draw_status(surface.subsurface((0, 0), self._renderer.size))

    def _seek(self, tick: int) -> None:
        level = self.episode.level
        self.playback = Playback(level, self.episode, seen_by=self._model)
        self.playback.advance_to(tick)
        self._ghosts = [Playback(level, self._ghost)] if self._ghost else []


def replay_viewer(
    replay: Any,
    rival: Any,
    settings: Mapping[str, Any] | None,
    logdir: str | Path,
    viewing: Viewing,
    size: Size,
) -> GameViewer:
    """A saved game, beside the ghost of the model `rival` if there is one."""
    viewing.refuse_insides("a replay has no model to look into")
    saved = open_replay(replay, settings)
    ghost = (
        None if rival is None else SavedGame.record(saved.level, prepare(rival, ENV_ID, settings, logdir)[0])
    )
    return GameViewer(saved, viewing, size, ghost=ghost)
