"""The windows' frame rates, the cost of GIFs, and what `train --watch` takes from training.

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
from ai.views.live import LiveWindow, cast_of
from ai.views.live_window import WINDOW_SIZE, Dashboard
from ai.views.replays import Level
from ai.views.watching import Viewer, Viewing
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
    viewer = Viewer(Level(Rules(), 0), ai.load(model), None, Viewing(overlay=True), SIZE)

    def draw(surface: pygame.Surface) -> None:
        viewer.advance(1)
        viewer.draw(surface)
        viewer.draw_status(surface)

    frame_rate(f"watch {model} --overlay", SIZE, draw, frames)


def live_window(steps: float, frames: int) -> None:
    training = Training(resolve({"algo": "ga", "pop": 256, "steps": steps}))
    observer, dashboard = LiveWindow(), Dashboard()
    while not training.done:
        observer(training, training.advance())
    for message in (*observer._reports, cast_of(training)):
        dashboard.receive(message)
    frame_rate("train --watch, a population of 256", WINDOW_SIZE, dashboard.draw_next, frames)


def gifs(model: str, seconds: float, folder: Path) -> None:
    path = folder / "game.gif"
    crossy("watch", model, "--gif", path, "--seconds", 0.1)  # compiles
    best_map = int(ai.evaluate(model, 20, workers=1).scores.argmax())  # whose episode outlasts the GIF
    for length in (seconds, 10 * seconds):
        ran = crossy("watch", model, "--map", best_map, "--gif", path, "--seconds", length)
        figure = (
            f"{ran.seconds:.1f} s, peak memory {ran.peak_mb:.0f} MB, file {path.stat().st_size / 1e6:.1f} MB"
        )
        show(f"a {length:g}-second GIF, with start-up", figure)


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
        gifs(args.model, 20 * scale, Path(folder))
        cost_to_training(4e7 * scale, 1 if args.tiny else 2, Path(folder))


if __name__ == "__main__":
    main()
