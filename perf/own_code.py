"""What a user's own agent and inputs cost: python perf/own_code.py [--scale 10]"""

import argparse
import tempfile
import time

import numpy as np

import ai
from crossy import FEATURES

X, SLACK = FEATURES.index("x"), FEATURES.index("ahead1_centre_slack")
STEPS = {"ppo": (2e6, "wide"), "cmaes": (3e7, "near")}  # and the usual inputs


def cheap_input(observations: np.ndarray) -> dict[str, np.ndarray]:
    return {"slack_at_the_edge": abs(observations[:, X]) * observations[:, SLACK]}


def numpy_agent():
    """The champion's forward pass in plain NumPy, so that nearly every episode lasts its 1,500 steps."""
    champion = ai.load("champion")
    *hidden, last = champion.policy.layers()

    def agent(observations: np.ndarray) -> np.ndarray:
        units = observations[:, champion.interface.columns]
        for layer in hidden:
            units = np.maximum(units @ layer[:-1] + layer[-1], 0)
        return (units @ last[:-1] + last[-1]).argmax(axis=1)

    return agent


def steps_a_second(algo: str, steps: float, inputs: tuple) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        result = ai.train(algo, steps=steps, inputs=inputs, logdir=logdir, workers=1)
    return result.steps / result.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="times as many maps")
    maps, agent = 200 * parser.parse_args().scale, numpy_agent()
    ai.evaluate(agent, 2)  # compiles
    started = time.perf_counter()
    steps = ai.evaluate(agent, maps).episodes["steps"].sum()
    print(
        f"evaluate of a NumPy function, {maps} maps, {steps:,} steps: {time.perf_counter() - started:.2f} s"
    )
    for algo, (budget, usual) in STEPS.items():
        plain, own = (steps_a_second(algo, budget, inputs) for inputs in ((usual,), (usual, cheap_input)))
        print(f"{algo}: {plain:,.0f} steps a second, and {own:,.0f} with one own input ({own / plain:.0%})")


if __name__ == "__main__":
    main()
