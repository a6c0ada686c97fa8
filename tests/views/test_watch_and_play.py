"""`watch` and `play`, offscreen: what is shown is what was played."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import ai
from ai.policies.graph import Graph
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.gymnasium.interface import GymInterface
from ai.views.game.overlay import Cell, cells
from ai.views.game.playback import Playback
from ai.views.game.playing import Match
from ai.views.game.replays import Level, SavedGame
from ai.views.game.viewer import GameViewer
from ai.views.game.wiring import PANEL_WIDTH, Wiring
from ai.views.gif import write_gif
from ai.views.viewer import Viewing
from ai.views.watching import watch
from crossy import Action, Rules
from crossy.render import Window, pixels, pygame

SMALL = ("--size", "130x120")
LEVEL = Level(Rules(), 3)
CAR = {"row": 1, "kind": "road", "speed": 0.05, "movers": [{"centre": -2.775, "width": 2}]}
SCENE = {"x": 0, "row": 0, "lanes": [CAR]}


@pytest.fixture(autouse=True)
def offscreen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture
def keys(monkeypatch):
    """Press keys on the frames given, in windows that wait for nothing."""

    def press(by_frame):
        frames = iter(range(max(by_frame) + 1))

        def show(_):
            key = by_frame.get(next(frames))
            return [pygame.Event(pygame.KEYDOWN, key=key)] if key else []

        monkeypatch.setattr(Window, "show", show)

    return press


def viewer_of(name, **options):
    def play_map(seed):
        return SavedGame.record(LEVEL._replace(map=seed), ai.load(name))

    return GameViewer(play_map(LEVEL.map), Viewing(**options), (130, 120), ai.load(name), play_map)


def graph_model(*inputs):
    """Up is worth 3 relu(2 bias), whatever the inputs."""
    ends = np.array([[0, 1], [1, 2]], np.int32) + len(inputs)
    return ai.Model(
        Graph(len(inputs), 5, 1, *ends, np.float32([2, 3])), GameInterface(inputs=inputs, rules=Rules())
    )


def film(source):
    with Image.open(source) as gif:
        return [(np.array(one.convert("RGB")), one.info["duration"]) for one in ImageSequence.Iterator(gif)]


@pytest.mark.parametrize("name", ["random", "reflex", "lookahead", "planner"])
def test_the_episode_is_the_one_that_evaluate_scores(name):
    settings = {"game.preset": "hard", "game.step_limit": 60}
    shown = watch(name, map=7, settings=settings, gif="a.gif", seconds=0.1, size=(130, 120))
    scored = ai.evaluate(name, [7], settings=settings, workers=1).worst()[0]
    assert (shown.score, shown.end, len(shown.actions)) == (scored["score"], scored["end"], scored["steps"])


def test_the_keys_pause_step_and_steer():
    viewer = viewer_of("reflex")
    viewer.press(pygame.K_UP)
    viewer.advance(1 / 60)
    viewer.press(pygame.K_SPACE)
    viewer.advance(1 / 60)
    ticks = [viewer.playback.tick]
    for key in (pygame.K_RIGHT, pygame.K_RIGHT, pygame.K_LEFT, pygame.K_LEFT, pygame.K_LEFT):
        viewer.press(key)
        ticks.append(viewer.playback.tick)
    assert ticks == [2, 12, 24, 12, 0, 0]
    viewer.press(pygame.K_n)
    assert viewer.episode == SavedGame.record(LEVEL._replace(map=4), ai.load("reflex"))


def test_last_begins_just_before_the_end():
    viewer = viewer_of("reflex", last=0.25)
    assert viewer.playback.tick == viewer.episode.ticks - 15 > 0
    assert viewer_of("reflex", last=9999).playback.tick == 0


@pytest.mark.parametrize(("options", "roams"), [((), True), (("--map", 0), False)])
def test_the_window_goes_on_to_other_maps_unless_one_is_named(cli, keys, options, roams):
    keys({1: pygame.K_o, 20: pygame.K_ESCAPE})
    assert cli("watch", "forward", "--speed", 64, *SMALL, *options).out.startswith("map 0:") != roams


def test_the_window_outlives_the_episodes_of_an_environment_that_uses_pygame(cli, keys):
    keys({1: pygame.K_n, 2: pygame.K_r, 3: pygame.K_n, 4: pygame.K_ESCAPE})
    assert cli("watch", "random", "--env", "CartPole-v1", *SMALL).out.startswith("map 2:")


@pytest.mark.parametrize("timed", ["ttc", "slack"])
def test_the_overlay_has_the_cells_that_the_model_reads(timed):
    model = graph_model(f"ahead1_centre_{timed}", "ahead1_left1_safe", "here_right1_ttc")
    playback = Playback(Level(Rules(), 0, SCENE), model, seen_by=model)
    playback.advance_to(3)
    hit = pytest.approx((31 - 12) / 60)  # the car covers column 0 from tick 31, and a hop takes 12
    here, left, ahead = cells(model, playback)
    assert (here[:3], left[:3], ahead) == ((1, 0, True), (-1, 1, False), Cell(0, 1, True, hit))


def test_the_overlay_and_the_network_are_drawn():
    model = graph_model("ahead1_centre_safe")
    for name, options in {"a": {}, "b": {"overlay": True}, "c": {"network": True}}.items():
        watch(model, gif=name, seconds=0.05, size=(260, 200), **options)
    plain, overlaid, wired = (film(name)[0][0] for name in "abc")
    assert (plain != overlaid).any()
    assert wired.shape == (200, 260 + PANEL_WIDTH, 3)
    assert Wiring(model, 200).activity(LEVEL.game().observe())[1:4].tolist() == [1, 2, 6]


def test_a_gif_holds_each_frame_and_colours_that_come_late():
    frames, file = [pygame.Surface((40, 30)) for _ in range(6)], io.BytesIO()
    for index, frame in enumerate(frames):
        frame.fill((50 * index, 200, 250 - 50 * index), (3 * index, index, 10, 10))
    write_gif(file, frames, 30)
    decoded, durations = zip(*film(file), strict=True)
    assert abs(np.int64(decoded) - [pixels(frame) for frame in frames]).max() <= 8
    assert sum(durations) == 200


def test_a_gif_ends_with_its_seconds_or_with_the_episode(cli):
    cli("watch", "reflex", "--gif", "a.gif", "--seconds", 1, "--fps", 10, *SMALL)
    assert [duration for _, duration in film("a.gif")] == [100] * 10
    episode = watch("forward", gif="b.gif", seconds=600, fps=5, size=(130, 120))
    assert 0 < len(film("b.gif")) / 5 - episode.ticks / 60 < 2


def test_a_game_is_saved_and_replayed(cli, keys):
    keys({3: pygame.K_LEFT, 30: pygame.K_DOWN, 40: pygame.K_r, 42: pygame.K_q})
    Path("scene.json").write_text(json.dumps(SCENE))
    start = ("--scene", "scene.json", "--set", "game.wait_max=8", "--ghost", "reflex")
    played = cli("play", *start, "--save", "game.json", "--gif", "a.gif", *SMALL)
    saved = SavedGame.read("game.json")
    assert saved.actions == (Action.LEFT, Action.WAIT, Action.WAIT, Action.DOWN)
    assert (saved.level, saved.end) == (Level(Rules(wait_max=8), 0, SCENE), "unfinished")
    watched = cli("watch", "reflex", "--replay", "game.json", "--gif", "b.gif", *SMALL)
    assert watched.out.splitlines()[0] == played.out.splitlines()[0] == str(saved)
    cli("watch", "--replay", "game.json", "--gif", "alone.gif", *SMALL)
    assert Path("a.gif").read_bytes() == Path("b.gif").read_bytes() != Path("alone.gif").read_bytes()


def test_a_key_does_not_sit_out_a_long_wait():
    walled = {"x": 0, "row": 0, "lanes": [{"row": 1, "kind": "grass", "trees": [0]}]}
    match = Match(Level(Rules(), 0, walled), None, (130, 120), 1)
    for frame in range(20):
        if frame in (0, 13):
            match.press(pygame.K_LEFT if frame else pygame.K_UP)
        match.advance()
    assert match.playback.actions == [Action.UP, Action.WAIT, Action.LEFT]
    assert match.playback.before.tick == 12 + 36


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("watch reflex --seconds 601", "600"),
        ("watch reflex --speed nan", "--speed"),
        ("watch reflex --size 10x10", "96 to"),
        ("watch reflex --map -1", "no map"),
        ("watch reflex --start 9999", "past the end"),
        ("watch reflex --start 1 --last 1", "keep one"),
        ("watch reflex --network", "NEAT"),
        ("watch reflex --scene null.json", "scene"),
        ("watch pole.npz --overlay", "its own pictures"),
        ("watch pole.npz --scene game.json", "no scenes"),
        ("watch pole.npz --compare reflex", "CartPole"),
        ("watch reflex --compare forward --overlay", "race"),
        ("watch" + " --compare forward" * 9, "at most 8"),
        ("watch reflex --video a.mp4", "keep one"),
        ("watch --replay game.json --set game.preset=hard", "its own rules"),
        ("play --replay game.json --save game.json", "game.json"),
        ("play --save null.json", "null.json"),
        ("watch --replay null.json", "not a replay"),
        ("watch --replay edited.json", "edited"),
        ("watch --replay game.json --map 1", "its own map"),
        ("play --ghost pole.npz", "CartPole"),
        ("play --ghost reflex --replay game.json", "keep one"),
        ("play --save nowhere/game.json", "does not exist"),
    ],
)
def test_bad_input_is_refused_before_a_file_is_made(cli, words, named):
    Path("null.json").write_text("null")
    replay = SavedGame.record(LEVEL, ai.load("forward"))
    replay.save("game.json")
    replay.model_copy(update={"score": 999}).save("edited.json")
    pole = GymInterface(env="CartPole-v1", inputs=tuple("abcd"), actions=2)
    ai.Model(ai.Network.from_layers([np.zeros((5, 2))]), pole).save("pole.npz")
    before = set(Path().iterdir())
    cli(*words.split(), "--gif", "a.gif").assert_refused(named)
    assert set(Path().iterdir()) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux can a test take the display away")
def test_without_a_display_only_gifs_are_made(cli, monkeypatch):
    pygame.display.quit()
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    for words in ("watch reflex", "play", "train --watch"):
        cli(*words.split()).assert_refused("no display", "--gif")
    assert not list(Path().iterdir())
    assert cli("watch", "reflex", "--gif", "a.gif", "--seconds", 0.1).status == 0
