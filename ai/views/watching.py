"""Watching a model or a saved game, in a window or as a GIF."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from ai.storage.files import output_file, replacing
from ai.storage.registry import LOGDIR
from ai.tasks.model import Model
from ai.views.overlay import cells, draw_labels, draw_preferences, tiles
from ai.views.playback import Playback, Player, ghost_poses
from ai.views.replays import Level, Replay, open_level, open_model, open_replay
from ai.views.wiring import PANEL_WIDTH, Wiring
from crossy import InputError
from crossy.render import SIZE, Renderer, Window, pygame
from crossy.render.gif import MAX_FPS, write_gif
from crossy.render.panels import draw_footer
from crossy.rules import TICKS_PER_SECOND
from crossy.schema import Schema

GIF_SIZE, GIF_SECONDS, GIF_FPS = (480, 420), 20.0, 20
MAX_SECONDS = 600
SLOWEST, FASTEST = 1 / 16, 64.0
_HELP = "Space pause    Left/Right step    Up/Down speed    O overlay    R again    N next map    Esc quit"


class Viewing(Schema):
    """How an episode is shown. Times are in seconds."""

    overlay: bool = False
    network: bool = False
    speed: float = Field(default=1.0, ge=SLOWEST, le=FASTEST)
    start: float | None = Field(default=None, ge=0, le=1e9)  # into the episode
    last: float | None = Field(default=None, ge=0, le=1e9)  # before its end
    seconds: float | None = Field(default=None, gt=0, le=MAX_SECONDS)  # of the GIF, or of the window's life
    size: tuple[int, ...] | None = Field(default=None, min_length=2, max_length=2)
    fps: int | None = Field(default=None, ge=1, le=MAX_FPS)

    @classmethod
    def of(cls, options: Mapping[str, Any], gif: str | Path | None) -> "Viewing":
        viewing = cls.parse(options, "option", "--")
        if viewing.start is not None and viewing.last is not None:
            raise InputError("--start and --last both say where to begin; keep one")
        if gif is not None:
            output_file(gif)
        elif viewing.fps is not None:
            raise InputError("--fps is the frame rate of a GIF; add --gif FILE, or leave it out")
        return viewing

    def size_or(self, default: tuple[int, int]) -> tuple[int, int]:
        width, height = self.size or default
        return width, height


class Viewer:
    """One episode on show, and the keys that steer it."""

    def __init__(
        self,
        level: Level,
        player: Model | Replay,
        ghost: Player | None,
        viewing: Viewing,
        size: tuple[int, int],
    ) -> None:
        self._renderer, self._viewing, self._ghost = Renderer(level.rules, size), viewing, ghost
        self._model = player if isinstance(player, Model) else None
        if viewing.overlay and self._model is None:
            raise InputError("--overlay shows what a model sees, and a replay has none; leave it out")
        self._wiring = Wiring(self._model, size[1]) if viewing.network else None
        self.size = size[0] + PANEL_WIDTH * viewing.network, size[1]
        self.overlay, self.speed, self.paused = viewing.overlay, viewing.speed, False
        self.episode = Replay.record(level, player)
        if (viewing.start or 0) * TICKS_PER_SECOND > self.episode.ticks:
            raise InputError(f"--start is past the end ({self.episode}); lower it, or use --last")
        self._begin()

    def advance(self, ticks: float) -> None:
        """Let time pass: `ticks` of the clock, which `speed` makes more or fewer of the game's."""
        if not (self.paused or self.playback.finished):
            self.playback.advance_to(self.playback.tick + ticks * self.speed)

    def next_map(self) -> None:
        if self._model is not None:
            self.episode = Replay.record(self.episode.level.following(), self._model)
            self._begin()

    def press(self, key: int) -> None:
        match key:
            case pygame.K_SPACE:
                self.paused = not self.paused
            case pygame.K_RIGHT:
                self.paused = True
                self.playback.advance_to(max(self.playback.after.tick, self.playback.tick))
            case pygame.K_LEFT:
                self.paused = True
                self._seek(max(math.ceil(min(self.playback.tick, self.episode.ticks)) - 1, 0))
                self._seek(self.playback.before.tick)
            case pygame.K_UP | pygame.K_DOWN:
                self.speed = min(max(self.speed * (2 if key == pygame.K_UP else 0.5), SLOWEST), FASTEST)
            case pygame.K_o:
                self.overlay = not self.overlay
            case pygame.K_r:
                self._begin()
            case pygame.K_n:
                self.next_map()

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
        steps = f"step {len(self.playback.actions):,} of {len(self.episode.actions):,}"
        status = f"map {self.episode.map}    {steps}    speed {self.speed:g}" + "    paused" * self.paused
        draw_footer(surface.subsurface((0, 0), self._renderer.size), [status, _HELP])

    def _begin(self) -> None:
        start, last, end = self._viewing.start or 0, self._viewing.last, self.episode.ticks
        tick = start * TICKS_PER_SECOND if last is None else end - last * TICKS_PER_SECOND
        self._seek(min(max(round(tick), 0), end))

    def _seek(self, tick: int) -> None:
        level = self.episode.level
        self.playback = Playback(level, self.episode)
        self.playback.advance_to(tick)
        self._ghosts = [Playback(level, self._ghost)] if self._ghost else []


def watch(
    model: str | Path | Model | None = None,
    *,
    map: int | None = None,
    scene: Any = None,
    replay: str | Path | Replay | None = None,
    settings: Mapping[str, Any] | None = None,
    gif: str | Path | None = None,
    logdir: str | Path = LOGDIR,
    **options: Any,
) -> Replay:
    """Show a model (by default `champion`) or a replay, and return the last episode shown, whole.

    With both, the model is a ghost beside the replay. With `gif`, that file takes the window's place.
    `options` are the fields of `Viewing`.
    """
    viewing = Viewing.of(options, gif)
    player: Model | Replay
    ghost = None
    if replay is None:
        player, rules = open_model("champion" if model is None else model, settings, logdir)
        level = open_level(rules, map, scene)
    else:
        player = open_replay(replay, map, scene, settings)
        level = player.level
        ghost = None if model is None else Replay.record(level, open_model(model, None, logdir)[0])
    if gif is not None:
        return record_gif(Path(gif), level, player, ghost, viewing)
    viewer = Viewer(level, player, ghost, viewing, viewing.size_or(SIZE))
    _show(viewer, viewing.seconds or math.inf, roaming=map is None and scene is None)
    return viewer.episode


def record_gif(
    path: Path, level: Level, player: Model | Replay, ghost: Player | None, viewing: Viewing
) -> Replay:
    """Write a GIF that ends with the episode, or after `viewing.seconds`. Return the episode."""
    viewer, fps = Viewer(level, player, ghost, viewing, viewing.size_or(GIF_SIZE)), viewing.fps or GIF_FPS
    with replacing(path) as file:
        write_gif(file, _frames(viewer, viewing.seconds or GIF_SECONDS, fps), fps)
    return viewer.episode


def _frames(viewer: Viewer, seconds: float, fps: int) -> Iterator[pygame.Surface]:
    surface = pygame.Surface(viewer.size, depth=32)
    for _ in range(max(round(seconds * fps), 1)):
        viewer.draw(surface)
        yield surface
        if viewer.playback.finished:
            return
        viewer.advance(TICKS_PER_SECOND / fps)


def _show(viewer: Viewer, seconds: float, roaming: bool) -> None:
    with Window(viewer.size, instead="record a picture with --gif FILE") as window:
        frames = 0
        while not window.closed and frames < seconds * TICKS_PER_SECOND:
            viewer.draw(window.surface)
            viewer.draw_status(window.surface)
            for key in window.pressed():
                viewer.press(key)
            viewer.advance(1)
            if roaming and viewer.playback.finished and not viewer.paused:
                viewer.next_map()
            frames += 1
