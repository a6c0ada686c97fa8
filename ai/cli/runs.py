"""`crossy runs`"""

import argparse

from ai.cli import options

_COLUMNS = ("run", "state", "test_score", "best_eval", "steps", "seed", "env", "name")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show, table
    from ai.storage.registry import runs

    found = runs(args.logdir)
    text = table(_COLUMNS, [[entry[column] for column in _COLUMNS] for entry in found])
    show(
        args,
        {"runs": found},
        text if found else f"There are no runs in {args.logdir}; `crossy train` makes one.",
    )
