"""The windows' frame rates, the cost of recordings, and what `train --watch` takes from training.

The windows open on the display if there is one, and offscreen if not.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import crossy, show

import ai
from ai.training.config import resolve
from ai.training.loop import Training
from ai.views.game.replays import Level, SavedGame
from ai.views.game.viewer import GameViewer
from ai.views.live import LiveWindow, cast_of
from ai.views.live_window import Dashboard
from ai.views.viewer import Viewing
from crossy import InputError, Rules
from crossy.render import SIZE, Window, check_display, pygame


def frame_rate(what: str, size: tuple[int, int], draw: Callable[[pygame.Surface], None], frames: int) -> None:
    drawing = []
    with Window(size) as window:
        draw(window.surface)
        started = time.perf_counter()
        for _ in range(frames):
            begun = time.perf_counter()
            draw(window.surface)
            drawing.append(1e3 * (time.perf_counter() - begun))
            window.show()
        rate, driver = frames / (time.perf_counter() - started), pygame.display.get_driver()
    median, slow = np.percentile(drawing, [50, 99])
    show(f"{what} ({driver})", f"{rate:.1f} frames/s; drawing takes {median:.1f} ms, 99% within {slow:.1f}")


def watch_window(model: str, frames: int) -> None:
    player = ai.load(model)
    viewer = GameViewer(SavedGame.record(Level(Rules(), 0), player), Viewing(overlay=True), SIZE, player)

    def draw(surface: pygame.Surface) -> None:
        viewer.advance(1 / 60)
        viewer.draw(surface)
        viewer.draw_status(surface)

    frame_rate(f"watch {model} --overlay", SIZE, draw, frames)


def live_window(steps: float, frames: int) -> None:
    training = Training(resolve({"algo": "ga", "pop": 256, "steps": steps}))
    observer, dashboard = LiveWindow(), Dashboard()
    while not training.done:
        observer(training, training.advance())
    for message in (*observer._bulletins, cast_of(training)):
        dashboard.receive(message)
    frame_rate("train --watch, a population of 256", dashboard.size, dashboard.draw_next, frames)


def recordings(model: str, seconds: float, folder: Path) -> None:
    """The aim for a 20-second video is 1 MB and 5 s."""
    crossy("watch", model, "--gif", folder / "first.gif", "--seconds", 0.1)  # compiles
    best_map = int(ai.evaluate(model, 20, workers=1).scores.argmax())  # whose episode outlasts the recording
    for kind, path in {"video": folder / "game.mp4", "gif": folder / "game.gif"}.items():
        for length in (seconds, 10 * seconds):
            ran = crossy("watch", model, "--map", best_map, f"--{kind}", path, "--seconds", length)
            size = path.stat().st_size / 1e6
            figure = f"{ran.seconds:.1f} s, peak memory {ran.peak_mb:.0f} MB, file {size:.2f} MB"
            show(f"a {length:g}-second {kind}, with start-up", figure)


def cost_to_training(steps: float, rounds: int, folder: Path) -> None:
    for workers in (["--workers", "1"], []):
        words = ["train", "--algo", "ga", "--steps", int(steps), "--logdir", folder, "--json", *workers]
        runs = [crossy(*words, how).json for _ in range(rounds) for how in ("--headless", "--watch")]
        plain, watched = (min(run["seconds"] for run in runs[first::2]) for first in (0, 1))
        same = "the same score" if len({run["test_score"] for run in runs}) == 1 else "DIFFERENT SCORES"
        figure = f"{plain:.1f} s without, {watched:.1f} s with ({watched / plain - 1:+.0%}); {same}"
        show(f"training and --watch, on {'one core' if workers else 'all cores'}", figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="champion", help="whom to watch (default: champion)")
    parser.add_argument("--tiny", action="store_true", help="only check that the script runs")
    args = parser.parse_args()
    scale = 0.02 if args.tiny else 1
    try:
        check_display("")
    except InputError:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    watch_window(args.model, round(600 * scale))
    live_window(1e7 * scale, round(480 * scale))
    with tempfile.TemporaryDirectory() as folder:
        recordings(args.model, 20 * scale, Path(folder))
        cost_to_training(4e7 * scale, 1 if args.tiny else 2, Path(folder))


if __name__ == "__main__":
    main()
