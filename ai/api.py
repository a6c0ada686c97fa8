"""Functions of the `ai` package that join an experiment to a view."""

import logging
from typing import Any

from ai.experiments.benchmark.folder import BenchFolder
from ai.experiments.benchmark.run import run_benchmark
from ai.experiments.benchmark.standings import Standings
from ai.wording import command_text
from crossy.errors import InputError


def benchmark(algos: Any = (), seeds: Any = None, *, report: bool = True, **options: Any) -> Standings:
    """Train each row with each seed, test all on the same maps, and write a report.

    The keywords are the command's options: `vary`, `config`, `configs`, `compare`, `eval_seeds`, `bank`,
    `resume`, `logdir`, `workers` and `cluster`. Others, and `settings`, are what `--set` takes.
    A run that fails is listed in the result's `failed`.
    """
    return run_benchmark(algos, seeds, write_report=_write_report if report else None, **options)


def _write_report(bench: BenchFolder, inputs: list[Any], agents: dict[str, Any]) -> None:
    try:
        from ai.views.report import report

        report(bench.path, env=bench.terms.env, settings={"inputs": inputs} if inputs else {}, agents=agents)
    except InputError as error:
        command = command_text(["crossy", "report", bench.path])
        logging.getLogger("crossy").info("No report: %s; then run: %s", error, command)
