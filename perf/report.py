"""How long `crossy report` takes on 15 runs of 2,000 log rows. The aim is 10 s and 10 MB.

Three short runs are trained and copied. Each copy gets a log of full length, made of its own rows, and
the champion as its model, whose long episodes are the dearest case to play.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from timing import crossy, show

import ai
from ai.storage.files import write_csv
from ai.storage.metrics import read_metrics
from ai.tasks.crossy.players import CHAMPION

STEPS = {"neat": 2_000_000, "cmaes": 1_000_000, "ppo": 100_000}


def lengthened(source: Path, target: Path, rows: int, seed: int) -> Path:
    shutil.copytree(source, target)
    shutil.copyfile(CHAMPION, target / "best.npz")
    metrics = read_metrics(source)
    picked = np.sort(np.random.default_rng(seed).integers(len(metrics["steps"]), size=rows))
    longer = {name: column[picked] for name, column in metrics.items()}
    for name in ("iteration", "steps", "episodes", "seconds"):
        longer[name] = np.arange(1, rows + 1) * metrics[name][-1] / len(metrics[name])
    write_csv(target / "metrics.csv", list(longer), np.column_stack(list(longer.values())).tolist())
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="one copy of each run, with 100 rows")
    copies, rows = (1, 100) if parser.parse_args().tiny else (5, 2000)
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), []
        for algo, steps in STEPS.items():
            run = ai.train(algo, steps=steps, logdir=folder, workers=1, tensorboard=False).run
            runs += [lengthened(run, folder / f"{algo}-{seed}", rows, seed) for seed in range(copies)]
        page = folder / "report.html"
        ran = crossy("report", *runs, "--out", page, "--json")
        figure = f"{ran.seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB"
        show(f"report of {len(runs)} runs of {rows:,} rows", figure)


if __name__ == "__main__":
    main()
