"""The renderer, offscreen: what is seen is what was simulated."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from playing import careful_action, grass, moving, random_scene

from crossy import Action, End, Game, InputError, Rules
from crossy.render import ENDING_TICKS, SIZE, Pose, Renderer, Window, draw_text, pixels, pygame, step_poses
from crossy.render.library import import_pygame

ID = "crossy:Crossy-v0"


@pytest.fixture(autouse=True)
def offscreen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.display.quit()


@pytest.fixture
def no_display(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only on Linux can a test take the display away")
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def game_with(*lanes):
    """A game on empty grass, but for `lanes`."""
    rows = {row: grass(row) for row in range(-3, 16)} | {lane["row"]: lane for lane in lanes}
    return Game(scene={"x": 0, "row": 0, "lanes": list(rows.values())})


def poses_of(game, action):
    before = game.player.copy()
    game.step(action)
    return step_poses(game.rules, before, game.player)


def picture(game, pose, *ghosts, renderer=None):
    renderer = renderer or Renderer(game.rules)
    surface = pygame.Surface(renderer.size)
    surface.fill("magenta")
    renderer.draw(surface, game, pose, ghosts)
    return pixels(surface)


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_a_pose_is_in_the_simulated_row_on_every_tick(preset):
    rng, rules = np.random.default_rng(0), Rules(preset=preset)
    game = Game(rules)
    for _ in range(400):
        before = game.player.copy()
        poses, after = poses_of(game, careful_action(game.observe(), rng)), game.player
        assert len(poses) == after.ticks + ENDING_TICKS * bool(after.end)
        for tick, pose in enumerate(poses, 1):
            assert round(pose.row) == (before.row if tick < rules.arrival_tick else after.row)
        assert (poses[-1].x, poses[-1].score, poses[-1].end) == (after.x, after.furthest, after.end)
        if after.end:
            game.reset()


def test_a_log_carries_a_waiting_pose():
    poses = poses_of(game_with(moving(0, "logs", 0.05, (0, 3))), Action.WAIT)
    assert [pose.x for pose in poses] == pytest.approx(0.05 * np.arange(1, 9))


@pytest.mark.parametrize("kind", ["road", "rail", "logs"])
def test_a_mover_is_drawn_where_it_is_at_that_tick(kind):
    game, renderer, pose = game_with(moving(3, kind, 0.1, (-3, 2))), Renderer(Rules()), Pose(50, 0, 0)
    changed = picture(game, pose, renderer=renderer) != picture(game_with(moving(3, kind, 0.1)), pose)
    columns = np.flatnonzero(changed.any(axis=(0, 2)))
    ends = [renderer.to_pixel(x, 3)[0] for x in (1, 3)]
    assert [columns[0], columns[-1]] == pytest.approx(ends, abs=0.55 * renderer.projection.column)


def test_a_light_blinks_only_while_it_rings():
    game = game_with(moving(3, "rail", 0.8, (-110, 14)))
    assert (picture(game, Pose(0, 0, 0)) != picture(game, Pose(10, 0, 0))).any()
    assert (picture(game, Pose(200, 0, 0)) == picture(game, Pose(210, 0, 0))).all()


def test_facings_endings_scores_and_ghosts_each_show():
    game, plain = game_with(), Pose(0, 0, 0)
    poses = [plain._replace(facing=Action(way)) for way in range(4)] + [plain._replace(score=7)]
    poses += [plain._replace(end=end) for end in End if end]
    frames = [picture(game, pose) for pose in poses] + [picture(game, plain, Pose(0, 2, 1))]
    assert len({frame.tobytes() for frame in frames}) == len(frames)


def test_the_camera_follows():
    game, renderer = Game(), Renderer(Rules())
    for tick in range(0, 600, 6):
        picture(game, Pose(tick, 0, tick / 12), renderer=renderer)
        assert 0.55 < renderer.to_pixel(0, tick / 12)[1] / SIZE[1] < 0.7


@pytest.mark.parametrize("size", [(96, 96), (333, 701), (900, 200)])
@pytest.mark.parametrize("rules", [Rules(), Rules(last_column=15, edge=16, wrap=17)])
def test_any_scene_fills_any_surface(size, rules):
    rng, renderer = np.random.default_rng(0), Renderer(rules, size)
    for _ in range(4):
        game = Game(rules, 0, random_scene(rules, rng))
        for pose in poses_of(game, Action.UP)[::9]:
            frame = picture(game, pose, pose._replace(row=pose.row + 99), renderer=renderer)
            assert not (frame == (255, 0, 255)).all(axis=2).any()


def test_a_bad_size_is_refused():
    with pytest.raises(InputError, match="pixels"):
        Renderer(Rules(), (10, 10))


def test_text_is_drawn_at_its_anchor():
    surface = pygame.Surface((200, 100))
    place = draw_text(surface, "a\0b", (150, 50), anchor="midright")
    assert place.midright == (150, 50)
    assert pixels(surface.subsurface(place)).sum() == pixels(surface).sum() > 0
    assert draw_text(surface, "", (0, 0)).width < 10


@pytest.mark.filterwarnings("ignore:there is no display")
def test_gymnasiums_checker_passes_in_every_mode_without_a_display(no_display):
    check_env(gymnasium.make(ID, render_mode="rgb_array").unwrapped)


def test_no_display_is_reported(no_display):
    with pytest.raises(InputError, match="no display.*--gif"):
        Window()
    with pytest.warns(UserWarning, match="no display.*rgb_array"):
        gymnasium.make(ID, render_mode="human")


def test_human_mode_shows_every_tick_until_the_window_is_closed(monkeypatch):
    frames = []
    monkeypatch.setattr(pygame.display, "flip", lambda: frames.append(pixels(pygame.display.get_surface())))
    env = gymnasium.make(ID, render_mode="human")
    env.reset(seed=0)
    env.step(Action.UP)
    assert len({frame.tobytes() for frame in frames}) == 13
    pygame.event.post(pygame.Event(pygame.QUIT))
    env.step(Action.DOWN)
    env.close()
    assert len(frames) == 14


def test_text_mode():
    env = gymnasium.make(ID, render_mode="ansi")
    env.reset(options={"scene": {"x": 1, "row": 0, "lanes": [moving(1, "road", -0.05, (-3, 1))]}})
    assert "    1 |      <<<                        | road -0.050" in env.render()
    assert "    0 |### .  .  .  .  .  @  .  .  . ###| grass" in env.render()


@pytest.mark.parametrize(
    ("prelude", "mode", "error"),
    [
        ("", "rgb_array", ""),
        ("sys.modules['pygame'] = None", "ansi", ""),
        ("sys.modules['pygame'] = None", "rgb_array", ".[view]"),
    ],
)
def test_pygame_is_silent_and_needed_only_for_pictures(prelude, mode, error):
    make = f"gymnasium.make({ID!r}, render_mode={mode!r})"
    program = f"import sys, gymnasium\n{prelude}\nenv = {make}\nenv.reset(), env.render()"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYGAME")}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (done.stdout, bool(done.returncode)) == ("", bool(error))
    assert error in done.stderr


@pytest.mark.parametrize(
    ("source", "mend"),
    [
        ("", "pip uninstall -y pygame pygame-ce"),
        ("raise ImportError('undefined symbol\\nin base.so')", "pip uninstall -y pygame pygame-ce"),
        ("IS_CE = True\nclass version: vernum, ver = (2, 5, 0), '2.5.0'", "pip install --upgrade pygame-ce"),
    ],
    ids=["the other pygame", "a mixture", "too old"],
)
def test_a_pygame_that_cannot_draw_gets_one_line_with_the_mend(source, mend, tmp_path, monkeypatch):
    (tmp_path / "pygame.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pygame")
    with pytest.raises(InputError, match=mend) as refusal:
        import_pygame()
    assert "\n" not in str(refusal.value)
