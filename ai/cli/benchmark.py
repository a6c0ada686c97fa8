"""`crossy benchmark`"""

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ai.cli import options

if TYPE_CHECKING:
    from ai.experiments.benchmark.standings import Standings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--algos", "--algo", action="extend", nargs="+", default=[], metavar="A,B",
        help="learners, or your own as my.py:Class (default: neat,cmaes,ppo)",
    )  # fmt: skip
    parser.add_argument(
        "--seeds", help="a range such as 0..4 (inclusive; the default), or a list such as 0,1,2"
    )
    parser.add_argument(
        "--eval-seeds", type=options.whole, metavar="N", help="test maps for every run (default: 200)"
    )
    parser.add_argument("--bank", help="test (the default), or for choosing among settings, dev")
    options.add_set(parser, "pop=64 for the learners that have it, or neat.pop=64 for one")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=A,B",
        help="a row for each value, as in neat.pop=64,128 or hidden=[32],[64,64]; repeat it for a grid. "
        "With --compare alone, a column for each, as in game.preset=default,hard",
    )  # fmt: skip
    parser.add_argument(
        "--config", action="extend", nargs="+", default=[], metavar="[LABEL=]FILE",
        help="JSON or YAML: one file for every row, or labelled files as rows of their own",
    )  # fmt: skip
    parser.add_argument(
        "--compare", action="extend", nargs="+", default=[], metavar="MODEL",
        help=f"play saved models on the same maps and rules; each is {options.MODEL_HELP}",
    )  # fmt: skip
    options.add_env(parser)
    options.add_budgets(parser)
    options.add_workers(parser)
    options.add_logdir(parser)
    options.add_resume(parser, "a benchmark")
    parser.add_argument("--no-report", action="store_true", help="write no report.html at the end")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from ai.api import benchmark
    from ai.cli import FAILED
    from ai.cli.output import counting_bar, show

    with ExitStack() as stack:
        standings = benchmark(
            _algos(args.algos),
            args.seeds,
            settings=options.settings(args),
            vary=_varied(args.vary),
            configs=args.config,
            compare=args.compare,
            eval_seeds=args.eval_seeds,
            bank=args.bank,
            resume=args.resume,
            logdir=args.logdir,
            workers=args.workers,
            cluster=args.cluster,
            report=not args.no_report,
            progress=counting_bar(stack, "runs"),
        )
    paths = {"results": standings.results, "folder": standings.bench.path, "report": standings.report}
    show(args, paths | standings.to_json(), _text(standings))
    return FAILED if any(run.state != "finished" for run in standings.runs) else 0


def _algos(words: list[str]) -> str:
    from crossy import InputError

    if words and not "".join(words).strip(", "):
        raise InputError("--algos is empty; name learners, as in neat,ppo")
    return ",".join(words)


def _varied(assignments: list[str]) -> dict[str, str]:
    from ai.experiments.benchmark.request import refuse_repeats

    pairs = [(key.strip(), values) for key, _, values in (text.partition("=") for text in assignments)]
    refuse_repeats("--vary", (key for key, _ in pairs))
    return dict(pairs)


def _text(standings: "Standings") -> str:
    from ai.cli.output import table
    from ai.experiments.benchmark import wording

    parts = [wording.caption(standings), table(*wording.table(standings))]
    for sentence, items in wording.findings(standings):
        parts.append(table([sentence], [[f"  {item}"] for item in items]))
    files = {"results": standings.results, "report": standings.report}
    parts.append("\n".join(f"{name}: {path}" for name, path in files.items() if path))
    return "\n\n".join(parts)
