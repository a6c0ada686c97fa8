"""Store one tiny interrupted run for each learner, which every later release must open and resume.

Run `python tests/stored/make.py` before a release and commit the new folder. Never edit an older one.
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tiny_runs import interrupted

import crossy
from ai.learners import LEARNERS


def make(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as logdir:
        for algo in LEARNERS:
            run = interrupted(algo, at=2, logdir=logdir, tensorboard=False, **{"checkpoint.keep": 1})
            shutil.copytree(run, folder / algo, ignore=shutil.ignore_patterns(".*"))


if __name__ == "__main__":
    release = Path(__file__).with_name(crossy.__version__)
    if release.exists():
        sys.exit(f"{release} exists; raise the version first")
    make(release)
    print(f"{release}: {sum(path.stat().st_size for path in release.rglob('*.*')) / 1000:.0f} kB")
