"""Kill runs of every learner at random moments, resume them, and compare with unbroken runs."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from timing import show

import ai
from ai.learners import LEARNERS
from ai.storage.files import PARTIAL
from ai.storage.metrics import read_metrics
from ai.training.config import resolve

BUDGET_SHARE = 1 / 100  # of each learner's default
OFTEN = {"eval.every": 3, "checkpoint.seconds": 0.03}  # so that many kills meet a write


def outcome(run: Path) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The model's arrays, and the log without its timings."""
    with np.load(run / "best.npz") as arrays:
        model = {name: arrays[name].tobytes() for name in arrays}
    return model, {name: cells.tobytes() for name, cells in read_metrics(run).items() if "second" not in name}


def killed_run(settings: dict[str, Any], logdir: Path, delay: float) -> Path | None:
    """Send SIGKILL `delay` seconds after the run's folder appears. None if it had finished by then."""
    options = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    command = [sys.executable, "-m", "ai", "train", "--workers", "1", "--logdir", str(logdir), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (config := next(logdir.glob("*/*/config.json"), None)):
            if process.poll() is not None:
                raise subprocess.CalledProcessError(process.returncode, command)
            time.sleep(0.005)
        time.sleep(delay)
        process.kill()
    return None if config.with_name("summary.json").exists() else config.parent


def trial(algo: str, kills: int) -> tuple[int, int]:
    """How many of the kills resumed to the unbroken outcome, and how many left a file half written."""
    settings = {"algo": algo, "steps": int(resolve({"algo": algo}).run.steps * BUDGET_SHARE)} | OFTEN
    rng, same = random.Random(algo), []
    mid_write = 0
    with tempfile.TemporaryDirectory() as scratch:
        unbroken = ai.train(settings=settings, logdir=scratch, workers=1).run
        first, last = ((unbroken / name).stat().st_mtime for name in ("config.json", "summary.json"))
        logdir, span = Path(scratch, "killed"), last - first
        while len(same) < kills:
            if run := killed_run(settings, logdir, rng.uniform(0, span)):
                mid_write += any(logdir.rglob(f"*{PARTIAL}"))
                ai.train(resume=run, workers=1)
                same.append(outcome(run) == outcome(unbroken))
            else:
                span *= 0.7  # the unbroken run was slower, perhaps as it compiled
            shutil.rmtree(logdir)
    return sum(same), mid_write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="in all (default: 50)")
    kills = parser.parse_args().kills
    shares = {algo: len(range(index, kills, len(LEARNERS))) for index, algo in enumerate(LEARNERS)}
    shares = {algo: count for algo, count in shares.items() if count}
    show("settings", f"defaults, with {BUDGET_SHARE:.0%} of the steps and {OFTEN}")
    with ProcessPoolExecutor(2) as pool:
        same, mid_write = zip(*pool.map(trial, shares, shares.values()), strict=True)
    for algo, count in zip(shares, same, strict=True):
        show(algo, f"{count} of {shares[algo]}")
    show("kills that resume to the identical model and log", f"{sum(same)} of {kills}")
    show("kills that left a file half written", str(sum(mid_write)))
    sys.exit(sum(same) != kills)


if __name__ == "__main__":
    main()
