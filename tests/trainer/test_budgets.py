import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tiny_runs import as_options, interrupted, outcome, tiny, train

import ai
from ai.storage.metrics import read_metrics


@pytest.mark.parametrize("algo", ["es", "ppo"])
def test_the_config_of_an_extended_run_reproduces_it(algo):
    run = interrupted(algo, at=2, steps=5000)
    for steps in (2000, 4500):
        ai.train(resume=run, steps=steps, workers=1, settings={"eval.every": steps // 1000 + 1})
    assert outcome(ai.train(config=run / "config.json", workers=1).run) == outcome(run)
    afresh = ai.train(config=run / "config.json", steps=4500, workers=1).run
    assert outcome(afresh) == outcome(train(algo, steps=4500, **{"eval.every": 5}).run) != outcome(run)


def test_with_a_target_validations_are_within_a_tenth_of_each_other():
    log = read_metrics(train("ppo", target=1000, steps=4000, **{"eval.every": 1000}).run)
    checked = log["steps"][np.isfinite(log["validation"])]
    assert len(checked) < len(log["steps"])
    assert (np.diff(checked) <= np.maximum(0.1 * checked[:-1], log["steps"][0])).all()


def test_a_run_that_gained_nothing_says_so(cli):
    start = train("cmaes", steps=20_000)
    done = cli("train", "--workers", 1, *as_options(tiny("cmaes", init=start.run, sigma=1000, steps=1)))
    assert "gained nothing" in done.out
    assert f"{start.policy['links']} links" in done.out
    assert start.policy == {"kind": "network", "hidden_nodes": 2, "links": 96 * 2 + 3 * 5}


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="there is no Ctrl-Z here")
def test_suspended_time_is_not_counted():
    script = (
        "import time\nfrom ai.training.clock import awake_seconds\n"
        "awake, wall = awake_seconds(), time.monotonic()\nprint(flush=True)\ninput()\n"
        "print(time.monotonic() - wall - (awake_seconds() - awake))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        process.send_signal(signal.SIGCONT)
        assert float(process.communicate("\n")[0]) > 1
