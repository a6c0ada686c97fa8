"""The game for a person: the arrow keys choose the actions, and no key is the action wait."""

from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ai.storage.files import output_file
from ai.storage.registry import LOGDIR
from ai.tasks.model import Model
from ai.training.evaluation import prepare
from ai.views.game.playback import Playback, ghost_poses
from ai.views.game.replays import Level, SavedGame, following_map, open_replay
from ai.views.game.viewer import GameViewer
from ai.views.recording import RECORDED_SIZE, Recording
from ai.views.viewer import Viewing
from crossy import ENV_ID, Action, Game, InputError
from crossy.render import SIZE, Renderer, Window, pygame
from crossy.render.panels import draw_footer

_HOPS = {
    pygame.K_UP: Action.UP,
    pygame.K_DOWN: Action.DOWN,
    pygame.K_LEFT: Action.LEFT,
    pygame.K_RIGHT: Action.RIGHT,
}
_KEYS_AHEAD = 2  # presses that are remembered while a step lasts
_HURRY = 6  # ticks a frame for the rest of a long wait, once a key has been pressed
_HELP = "Arrows hop    Space pause    R again    N next map    Esc quit"
_NO_DISPLAY = "playing needs it, but `crossy watch --gif FILE` records an agent without one"


class Keyboard:
    """A player whose moves are the keys pressed."""

    def __init__(self) -> None:
        self.pending: deque[Action] = deque()

    def moves(self, game: Game) -> Iterator[int]:
        while True:
            yield int(self.pending.popleft() if self.pending else Action.WAIT)


class Match:
    """A person's games, one after the other. Each starts with its first hop."""

    def __init__(
        self, level: Level, rival: Model | SavedGame | None, size: tuple[int, int], speed: float
    ) -> None:
        self._renderer, self._rival, self._speed = Renderer(level.rules, size), rival, speed
        self._ghost: SavedGame | None = None
        self._kept: tuple[SavedGame, SavedGame | None] | None = None
        self._paused = False
        self._begin(level)

    def last_game(self) -> tuple[SavedGame, SavedGame | None] | None:
        """The last game that was begun, as far as it got, and its ghost's."""
        if not self.playback.actions:
            return self._kept
        return SavedGame.of(self.level, self.playback.game, self.playback.actions), self._ghost

    def press(self, key: int) -> None:
        if key in _HOPS and not self._paused and len(self._keyboard.pending) < _KEYS_AHEAD:
            self._keyboard.pending.append(_HOPS[key])
        elif key == pygame.K_SPACE:
            self._paused = not self._paused
        elif key == pygame.K_r or (key == pygame.K_n and not isinstance(self._rival, SavedGame)):
            self._kept = self.last_game()
            self._begin(
                self.level if key == pygame.K_r else self.level._replace(map=following_map(self.level.map))
            )

    def advance(self) -> None:
        """Let a frame's time pass."""
        playback, pending = self.playback, self._keyboard.pending
        if self._paused or not (playback.actions or pending):
            return
        tick, step = playback.tick + self._speed, playback.after
        if pending and step.action == Action.WAIT and step.ticks > self.level.rules.wait_min:
            tick = max(tick, min(playback.tick + _HURRY, step.tick))  # the rules let no key cut a wait short
        playback.advance_to(tick)

    def draw(self, surface: pygame.Surface) -> None:
        playback = self.playback
        self._renderer.draw(surface, playback.game, playback.pose(), ghost_poses(self._ghosts, playback.tick))
        parts = [f"map {self.level.map}"]
        if self._ghosts:
            parts.append(f"ghost {self._ghosts[0].pose().score}")
        if self._paused or not playback.actions:
            parts.append("paused" if self._paused else "press an arrow key to start")
        draw_footer(surface, ["    ".join(parts), _HELP])

    def _begin(self, level: Level) -> None:
        self.level, self._keyboard, self._paused = level, Keyboard(), False
        self.playback = Playback(level, self._keyboard)
        if self._rival and not (self._ghost and self._ghost.level == level):
            self._ghost = SavedGame.record(level, self._rival)
        self._ghosts = [Playback(level, self._ghost)] if self._ghost else []


def play(
    *,
    ghost: Any = None,
    map: int | None = None,
    scene: Any = None,
    replay: str | Path | SavedGame | None = None,
    settings: Mapping[str, Any] | None = None,
    save: str | Path | None = None,
    gif: str | Path | None = None,
    video: str | Path | None = None,
    logdir: str | Path = LOGDIR,
    **options: Any,
) -> SavedGame | None:
    """Play until the window is closed, beside the ghost of a model or of a replay if one is given.

    The last game is returned, and written to `save`, and `gif` or `video`; if none was begun, there is None.
    `options` are the fields of `Viewing`: `size` and `speed` hold for the window, and all for the recording.
    """
    inputs = [ghost, scene, replay]
    recording = Recording.asked_for(gif, video, inputs)
    saved = None if save is None else output_file(save, ".json", inputs=inputs, containing=b'"actions"')
    if recording and saved and recording.path.resolve() == saved.resolve():
        raise InputError(f"{saved} cannot be both the saved game and its recording; name two files")
    viewing = Viewing.of(options, recording is not None)
    if viewing.overlay or viewing.network or viewing.start is not None:
        raise InputError("overlay, network and start are options of watch; leave them out")
    if recording is None and (viewing.seconds is not None or viewing.last is not None):
        raise InputError("--seconds and --last choose the part that is recorded; add --video or --gif")
    level, rival = _opponents(ghost, map, scene, replay, settings, logdir)
    match = Match(level, rival, viewing.size_or(SIZE), viewing.speed)
    try:
        _show(match, viewing.size_or(SIZE))
    finally:  # also after Ctrl-C
        last = match.last_game()
        if last and saved:
            last[0].save(saved)
    if last and recording:
        recording.record(GameViewer(last[0], viewing, viewing.size_or(RECORDED_SIZE), ghost=last[1]))
    return last[0] if last else None


def _opponents(
    ghost: Any, seed: int | None, scene: Any, replay: Any, settings: Any, logdir: str | Path
) -> tuple[Level, Model | SavedGame | None]:
    if replay is None:  # without a ghost, any fixed player gives the default rules
        model, task = prepare("forward" if ghost is None else ghost, ENV_ID, settings, logdir, scene)
        return Level.of(task, seed or 0), None if ghost is None else model
    if ghost is not None:
        raise InputError("--ghost and --replay each give a ghost; keep one")
    if seed is not None or scene is not None or settings:
        raise InputError("a replay holds its own map, scene and rules; leave out --map, --scene and --set")
    saved = open_replay(replay, None)
    return saved.level, saved


def _show(match: Match, size: tuple[int, int]) -> None:
    with Window(size, instead=_NO_DISPLAY) as window:
        while not window.closed:
            match.draw(window.surface)
            for key in window.pressed():
                match.press(key)
            match.advance()
