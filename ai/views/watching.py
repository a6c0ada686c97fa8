"""Watching models or a saved game, in a window or as a recording."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ai.storage.registry import LOGDIR
from ai.training.evaluation import prepare, prepare_alike
from ai.views.game.viewer import replay_viewer
from ai.views.recording import RECORDED_SIZE, Recording
from ai.views.stages import stage_of
from ai.views.viewer import MAX_RACERS, Entrant, Viewer, Viewing
from crossy import InputError
from crossy.game import check_seed
from crossy.render import SIZE, Window

_WINDOW_FPS = 60


def watch(
    model: Any = None,
    *,
    compare: Sequence[Any] = (),
    map: int | None = None,
    scene: Any = None,
    replay: Any = None,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    gif: str | Path | None = None,
    video: str | Path | None = None,
    logdir: str | Path = LOGDIR,
    **options: Any,
) -> Any:
    """Show a model (by default `champion`) or a replay, and return the last episode shown, whole.

    With both, the model is a ghost beside the replay. With `compare`, those models race `model`, and the
    result is a dict of episodes by name. With `gif` or `video`, that file takes the window's place.
    `options` are the fields of `Viewing`.
    """
    compare = list(compare) if isinstance(compare, list | tuple) else [compare]
    recording = Recording.asked_for(gif, video, [model, *compare, scene, replay])
    viewing = Viewing.of(options, recording is not None)
    size = viewing.size_or(RECORDED_SIZE if recording else SIZE)
    viewer: Viewer
    if replay is None:
        players = (
            compare if model is None and compare[1:] else ["champion" if model is None else model, *compare]
        )
        entrants = _enter(players, env, settings, scene, logdir)
        viewer = stage_of(entrants[0].task).viewer(entrants, check_seed(map or 0), viewing, size)
    elif compare or env or map is not None or scene is not None:
        raise InputError(
            "a replay holds its own map and rules; leave out --map, --scene, --env and --compare"
        )
    else:
        viewer = replay_viewer(replay, model, settings, logdir, viewing, size)
    with closing(viewer):
        if recording:
            recording.record(viewer)
        else:
            _show(viewer, roaming=map is None and scene is None)
    if compare:
        return {entrant.name: episode for entrant, episode in zip(entrants, viewer.episodes, strict=True)}
    return viewer.episodes[0]


def _enter(
    players: Sequence[Any], env: str | None, settings: Any, scene: Any, logdir: str | Path
) -> list[Entrant]:
    """One player has its own rules. Several have the default ones, so that none races on home ground."""
    if len(players) > MAX_RACERS:
        raise InputError(f"a race has at most {MAX_RACERS} models; name fewer")
    prepared = (
        prepare_alike(players, env, settings, logdir)
        if players[1:]
        else [prepare(players[0], env, settings, logdir)]
    )
    entrants: dict[str, Entrant] = {}
    for number, (player, (model, task)) in enumerate(zip(players, prepared, strict=True), 1):
        name = str(player if isinstance(player, str | Path) else model.about.get("algo", "agent"))
        name = f"{name} ({number})" if name in entrants else name
        entrants[name] = Entrant(name, model, task if scene is None else task.from_scene(scene))
    return list(entrants.values())


def _show(viewer: Viewer, roaming: bool) -> None:
    frames_left = (viewer.viewing.seconds or math.inf) * _WINDOW_FPS
    with Window(viewer.size, instead="record a picture with --video FILE or --gif FILE") as window:
        while not window.closed and frames_left > 0:
            viewer.draw(window.surface)
            viewer.draw_status(window.surface)
            for key in window.pressed():
                viewer.press(key)
            viewer.advance(1 / _WINDOW_FPS)
            if roaming and viewer.finished and not viewer.paused:
                viewer.next_map()
            frames_left -= 1
