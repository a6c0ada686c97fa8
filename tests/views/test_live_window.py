"""`train --watch`: the window sees training, and training never feels the window."""

import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import ai
from ai.training.config import resolve
from ai.training.loop import Training
from ai.views.game.rounds import Round
from ai.views.live import LiveWindow, cast_of
from ai.views.live_curves import MAX_POINTS, ThinnedCurve
from ai.views.live_window import ROUND_TICKS, Dashboard
from crossy.render import pixels, pygame

TINY = {"algo": "ga", "pop": 8}


@pytest.fixture(autouse=True)
def offscreen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("fate", ["suspend", "kill"])
def test_a_stalled_or_closed_window_changes_nothing(fate):
    settings = TINY | {"episodes": 160, "hidden": 64}  # a cast is larger than a pipe holds
    with LiveWindow() as window:
        getattr(psutil.Process(window.process.pid), fate)()
        watched = ai.train(settings=settings, workers=1, observers=[window, lambda *_: time.sleep(0.02)])
    assert window.process.poll() is not None
    plain = ai.train(settings=settings, workers=1)
    assert np.array_equal(watched.model.policy.parameters, plain.model.policy.parameters)


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
@pytest.mark.parametrize("ctrl_c", [True, False])
def test_the_window_ends_quietly_with_training(spawn, ctrl_c):
    settings = [f"--set={key}={value}" for key, value in TINY.items()]
    training = spawn("train", "--watch", "--seconds", 600, "--workers", 1, *settings, process_group=0)
    until(lambda: list(Path().glob("runs/*/*/best.npz")))
    (window,) = (
        one for one in psutil.Process(training.pid).children() if "ai.views.live_window" in one.cmdline()
    )
    os.killpg(training.pid, signal.SIGINT if ctrl_c else signal.SIGKILL)
    until(lambda: is_gone(window))
    assert "Traceback" not in training.communicate()[1]
    assert training.returncode == (130 if ctrl_c else -signal.SIGKILL)


def test_the_round_is_the_populations_own_play():
    training = Training(resolve(TINY | {"game.step_limit": 30}))
    training.advance()
    shown = Round(cast_of(training), 5)
    for playback in (shown.champion, *shown.ghosts):
        playback.advance_to(1e6)
    played = training.task.play([training.best.policy, *training.learner.population()], np.array([5]))
    seen = [(one.after.furthest, one.after.steps, one.after.end) for one in (shown.champion, *shown.ghosts)]
    assert seen == played[["score", "steps", "end"]].ravel().tolist()


@pytest.mark.parametrize("env", ["Crossy-v0", "CartPole-v1"])
def test_the_dashboard_draws_what_is_sent(env):
    training, window, dashboard = Training(resolve(TINY | {"env": env})), LiveWindow(), Dashboard()
    rows = [training.advance() for _ in range(3)]
    for row in rows:
        window(training, row)
    for message in (*window._bulletins, *([cast_of(training)] if window._casts else [])):
        dashboard.receive(message)
    surface = pygame.Surface(dashboard.size)
    dashboard.draw_next(surface)
    curves = dashboard.curves.curves
    assert curves["fitness_best"].points == [(row["steps"], row["fitness_best"]) for row in rows]
    assert "seconds" not in curves
    assert pixels(surface)[:, :20].any() and pixels(surface)[:, -20:].any()
    assert (dashboard.round is None) == (env == "CartPole-v1")


def test_players_with_a_users_inputs_reach_the_window():
    def mood(observations):
        return {"mood": observations[:, 0]}

    training, window = Training(resolve(TINY | {"inputs": ["few", mood]})), LiveWindow()
    window(training, training.advance())
    champion = Round(pickle.loads(window._casts[0]), 5).champion
    champion.advance_to(1e6)
    assert champion.after.steps == training.task.play([training.best.policy], np.array([5]))["steps"].item()


def test_newer_players_take_over():
    training, dashboard = Training(resolve(TINY)), Dashboard()
    for iteration in (1, 2):
        training.advance()
        dashboard.receive(cast_of(training))
        dashboard.draw_next(pygame.Surface(dashboard.size))
        assert dashboard.round.cast.iteration == iteration
        dashboard.round.champion.tick = ROUND_TICKS


def test_a_long_curve_is_thinned_evenly_and_keeps_its_ends():
    curve = ThinnedCurve()
    for steps in range(10_000):
        curve.add(steps, 1.0)
        curve.add(steps, np.nan)
    kept = [steps for steps, _ in curve.points]
    assert (kept[0], kept[-1]) == (0, 9999)
    assert MAX_POINTS / 2 <= len(kept) <= MAX_POINTS
    assert np.diff(kept).max() <= 2 * 10_000 / MAX_POINTS


def test_a_champion_that_plays_at_random_is_shown():
    training = Training(resolve({"algo": "erl", "condition": "random", "pop": 8}))
    training.advance()
    champion = Round(cast_of(training), 5).champion
    champion.advance_to(1e6)
    assert champion.after.steps == training.task.play([training.best.policy], np.array([5]))["steps"].item()
