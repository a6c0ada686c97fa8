"""The learning rules, in pure NumPy. They know nothing of files, pools, progress bars or the game."""

from importlib import import_module
from typing import Any

from crossy.errors import unknown

LEARNERS = {
    "neat": "neat:Neat",
    "cmaes": "cmaes:CmaEs",
    "es": "es:Es",
    "ga": "ga:Ga",
    "dqn": "dqn:Dqn",
    "ddqn": "dqn:Ddqn",
    "ppo": "ppo:Ppo",
    "a2c": "a2c:A2c",
    "erl": "erl:Erl",
}


def find_learner(name: str) -> Any:
    if name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    module, _, attribute = LEARNERS[name].partition(":")
    return getattr(import_module(f"ai.learners.{module}"), attribute)
