"""The report: one HTML file that needs no network, and its pictures as files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ai.storage.registry import LOGDIR
from crossy.errors import require


def report(
    *runs: Any,
    out: str | Path | None = None,
    figures: str | Path | None = None,
    maps: int | None = None,
    env: str | None = None,
    settings: Mapping[str, Any] | None = None,
    agents: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
) -> Path:
    """Write one HTML file on runs, benchmarks and models, and return its path.

    By default it is `report.html` in the folder of a single run or benchmark, and otherwise here.
    The folder `figures` gets each picture as PNG, PDF and CSV. Each model plays `maps` dev maps.
    Code that a file names is run only if it is given again: an environment as `env`, input functions as
    `settings={"inputs": ...}`, and the agents that a benchmark compares as `agents`, by their labels.
    """
    for module in ("matplotlib", "av"):
        require(module, "view")
    from ai.views.report.write import write_report

    return write_report(runs, out, figures, maps, env, settings or {}, agents or {}, logdir)
