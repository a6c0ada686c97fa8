"""Made `0.1.0-experiments/` with release 0.1.0: run it in an empty folder. Never make that one again."""

import shutil
from contextlib import suppress
from pathlib import Path

import ai

TINY = {"steps": 2000, "pop": 4, "game.step_limit": 20, "eval.maps": 40, "inputs": "survives_*"}
HERE = {"settings": TINY | {"eval.test_maps": 4}, "workers": 1}


def stop_after(runs):
    def progress(done, total):
        if done == runs:
            raise KeyboardInterrupt

    return progress


def keep(name, pattern):
    found = max(path for path in Path("runs").glob(pattern) if path.is_dir())
    shutil.copytree(found, name, ignore=shutil.ignore_patterns(".*", "tensorboard"))
    shutil.rmtree(found)


model = ai.train("ga", **HERE).model
with suppress(ai.Interrupted):
    ai.benchmark("ga", "0,1", compare=[model, "reflex"], progress=stop_after(1), report=False, **HERE)
keep("interrupted-benchmark", "bench/*")
ai.benchmark(compare=[model, "reflex"], eval_seeds=4, workers=1, report=False)
keep("comparison", "bench/*")
ai.tune("ga", space={"add_sigma": {"low": 0.1, "high": 1}}, trials=2, maps=4, final_seeds=2, **HERE)
keep("tuning", "tune/ga/*")
with suppress(ai.Interrupted):
    ai.study("0,1", progress=stop_after(7), **HERE)
keep("study", "study/*")
