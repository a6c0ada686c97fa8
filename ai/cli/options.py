"""Options that several commands share."""

import argparse
from typing import Any

MODEL_HELP = (
    "a model file, a run folder, ALGO/latest, my.py:agent, FILE.onnx, "
    "or random, forward, reflex, lookahead, planner or champion"
)
_AS_SETTINGS = ("algo", "env", "seed", "steps", "seconds", "episodes", "target", "name", "init")


def whole(text: str) -> int:
    """An argument such as 200, 1e5 or 100_000."""
    from crossy.schema import whole_number

    try:
        return whole_number(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot be {text!r}: {error}") from None


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"cannot be {text!r}: write KEY=VALUE without spaces, as in pop=64")
    return key.strip(), value.strip()


def add_set(parser: argparse.ArgumentParser, examples: str) -> None:
    parser.add_argument(
        "--set", type=_assignment, action="append", default=[], metavar="KEY=VALUE",
        help=f"a setting, such as {examples}; repeat it for more",
    )  # fmt: skip


def add_logdir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--logdir", default="runs", metavar="DIR", help="where runs are kept (default: runs)")


def add_resume(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--resume",
        nargs="?",
        const="latest",
        metavar="FOLDER",
        help=f"go on with {what} (default: the newest)",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def add_env(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env", metavar="ID", help="a Gymnasium environment, such as CartPole-v1, module:Id or my.py:make"
    )


def add_workers(parser: argparse.ArgumentParser, cluster: bool = True) -> None:
    parser.add_argument(
        "--workers", type=whole, metavar="N", help="cores to use (default: all); changes no result"
    )
    if cluster:
        parser.add_argument(
            "--cluster", metavar="ADDRESS", help="a Dask scheduler to use, as tcp://HOST:PORT"
        )


def add_budgets(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("budgets", "A run ends at the first one met. The default is in steps.")
    group.add_argument("--steps", metavar="N", help="training steps; such a run repeats exactly")
    group.add_argument("--seconds", metavar="S", help="seconds of training")
    group.add_argument("--episodes", metavar="N", help="games, or for a population, candidates evaluated")
    group.add_argument("--target", metavar="SCORE", help="stop early at this validation mean")


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """What `--set` gave, and those options that stand for settings."""
    options = {name: value for name in _AS_SETTINGS if (value := getattr(args, name, None)) is not None}
    return dict(args.set) | options
