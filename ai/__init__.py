"""Train, load and evaluate agents. Names are imported on first use, so that `--help` starts fast."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

# Runs repeat only with BLAS on one thread, and Apple's takes its limit from here alone.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

if TYPE_CHECKING:
    from ai.analysis.evaluation import evaluate as evaluate
    from ai.analysis.export import export as export
    from ai.analysis.trees.distill import distill as distill
    from ai.analysis.trees.verify import verify as verify
    from ai.api import benchmark as benchmark
    from ai.errors import Interrupted as Interrupted
    from ai.errors import RunError as RunError
    from ai.experiments.erl_study import study as study
    from ai.experiments.train import train as train
    from ai.experiments.tuning.search import tune as tune
    from ai.learners.base import Learner as Learner
    from ai.learners.base import Settings as Settings
    from ai.learners.parts.evolution import Strategy as Strategy
    from ai.learners.parts.evolution import VectorSettings as VectorSettings
    from ai.policies.network import Network as Network
    from ai.storage.registry import runs as runs
    from ai.tasks.loading import load as load
    from ai.tasks.model import Model as Model
    from ai.views.game.playing import play as play
    from ai.views.live import LiveWindow as LiveWindow
    from ai.views.report import report as report
    from ai.views.watching import watch as watch
    from crossy.errors import InputError as InputError

_HOMES = {
    "InputError": "crossy.errors",
    "Interrupted": "ai.errors",
    "Learner": "ai.learners.base",
    "LiveWindow": "ai.views.live",
    "Model": "ai.tasks.model",
    "Network": "ai.policies.network",
    "RunError": "ai.errors",
    "Settings": "ai.learners.base",
    "Strategy": "ai.learners.parts.evolution",
    "VectorSettings": "ai.learners.parts.evolution",
    "benchmark": "ai.api",
    "distill": "ai.analysis.trees.distill",
    "evaluate": "ai.analysis.evaluation",
    "export": "ai.analysis.export",
    "load": "ai.tasks.loading",
    "play": "ai.views.game.playing",
    "report": "ai.views.report",
    "runs": "ai.storage.registry",
    "study": "ai.experiments.erl_study",
    "tune": "ai.experiments.tuning.search",
    "train": "ai.experiments.train",
    "verify": "ai.analysis.trees.verify",
    "watch": "ai.views.watching",
}
_NEED_VIEW = ("LiveWindow", "play", "watch")  # without the extra they raise, and would stop `import *`
_HAS_VIEW = all(map(find_spec, ("pygame", "PIL")))
__all__ = [name for name in _HOMES if _HAS_VIEW or name not in _NEED_VIEW]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ai' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
