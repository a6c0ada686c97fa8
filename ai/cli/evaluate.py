"""`crossy evaluate`"""

import argparse
from typing import TYPE_CHECKING

from ai.cli import options

if TYPE_CHECKING:
    from ai.training.evaluation import Evaluation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=options.MODEL_HELP)
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--maps", type=options.whole, default=200, metavar="N", help="maps to play (default: 200)"
    )
    which.add_argument(
        "--map", type=options.whole, metavar="N", help="play one map, by the number printed for it"
    )
    parser.add_argument("--bank", help="dev (the default), validation, or for final figures only, test")
    options.add_env(parser)
    options.add_set(parser, "game.preset=hard, or planner.width=64")
    parser.add_argument("--out", metavar="FILE", help="write a CSV row for each map")
    parser.add_argument("--trace", metavar="FILE", help="with --map: write a CSV row for each step")
    options.add_workers(parser, cluster=False)
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.storage.files import output_file
    from ai.training.evaluation import evaluate, prepare, write_trace
    from crossy import InputError

    if args.trace and args.map is None:
        raise InputError("--trace follows one map; add --map N")
    if args.bank and args.map is not None:
        raise InputError("a map's number says which bank it is in; leave out --bank, or --map")
    out, trace = (name and output_file(name) for name in (args.out, args.trace))
    if out and trace and out.resolve() == trace.resolve():
        raise InputError("--out and --trace name the same file; give each its own")
    how = {"env": args.env, "settings": dict(args.set), "logdir": args.logdir}
    maps = args.maps if args.map is None else [args.map]
    result = evaluate(args.model, maps, bank=args.bank or "dev", workers=args.workers, **how)
    if out:
        result.write_csv(out)
    if trace:
        write_trace(trace, *prepare(args.model, **how), args.map)
    show(args, result.to_json(), _text(result))


def _text(result: "Evaluation") -> str:
    from ai.wording import interval_text, rules_note

    count = len(result.scores)
    played = f"{count:,} {result.bank} maps" if result.bank else f"map {result.episodes['map'][0]}"
    ends = ", ".join(f"{name} {number / count:.1%}" for name, number in result.ends.items() if number)
    worst = ", ".join(f"{row['map']} (score {row['score']:g}, {row['end']})" for row in result.worst())
    lines = [
        f"mean {result.mean:.1f} ({interval_text(result.ci95)}, {played}{rules_note(result.rules)})",
        "quartiles " + " / ".join(f"{value:g}" for value in result.quartiles),
        f"survival {result.survival:.1%}, score a step {result.score_per_step:.3f}",
        f"ends: {ends}",
        f"worst maps: {worst}",
    ]
    return "\n".join(lines)
