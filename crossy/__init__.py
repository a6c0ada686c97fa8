"""A Crossy-Road-style game. Importing this package registers `Crossy-v0` with Gymnasium."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from crossy.errors import InputError
from crossy.features import FEATURES, GROUPS
from crossy.rules import Action, End, Kind, Rules

if TYPE_CHECKING:
    from crossy.game import Game, observe
    from crossy.planner import plan

__version__ = "0.1.0"
__all__ = ["FEATURES", "GROUPS", "Action", "End", "Game", "InputError", "Kind", "Rules", "observe", "plan"]

ENV_ID = "Crossy-v0"
_COMPILED = {"Game": "game", "observe": "game", "plan": "planner"}  # these load Numba, so on first use

gymnasium.register(ENV_ID, "crossy.env:CrossyEnv", vector_entry_point="crossy.vector:CrossyVectorEnv")


def __getattr__(name: str) -> Any:
    if name not in _COMPILED:
        raise AttributeError(f"module 'crossy' has no attribute {name!r}")
    return getattr(import_module(f"crossy.{_COMPILED[name]}"), name)
