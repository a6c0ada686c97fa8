"""`crossy report`"""

import argparse

from ai.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        help="a run folder, ALGO/latest, a benchmark's folder, bench/latest, or a model",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="the page (default: report.html in RUN, or with several, in this folder)",
    )
    parser.add_argument(
        "--figures", metavar="DIR", help="also write each picture as PNG and PDF, with its data as CSV"
    )
    parser.add_argument(
        "--maps", type=options.whole, metavar="N",
        help="dev maps that each run plays for the plots of behaviour (default: 20 to 100)",
    )  # fmt: skip
    parser.add_argument(
        "--env", metavar="ID", help="name a run's own module:Id again, so that it may be played"
    )
    options.add_set(parser, "inputs=my.py:fn, which a model with your own inputs needs again")
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.views.report import report

    path = report(
        *args.runs,
        out=args.out,
        figures=args.figures,
        maps=args.maps,
        env=args.env,
        settings=dict(args.set),
        logdir=args.logdir,
    )
    files = {"report": path, "figures": args.figures}
    show(args, files, "\n".join(f"{name}: {place}" for name, place in files.items() if place))
