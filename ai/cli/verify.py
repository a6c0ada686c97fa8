"""`crossy verify`"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ai.cli import options

if TYPE_CHECKING:
    from ai.analysis.trees.verify import Verification

_LISTED = 10  # leaves, in one line of text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="TREE", help="a tree for the game, as `crossy distill` writes it")
    parser.add_argument(
        "--out", metavar="DIR", help="where counterexamples go (default: counterexamples, in --logdir)"
    )
    options.add_set(parser, "game.preset=hard")
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.analysis.trees.verify import verify
    from ai.cli.output import counting_bar, show

    out = args.out or Path(args.logdir, "counterexamples")
    with ExitStack() as stack:
        bar = counting_bar(stack, "verifying leaves")
        result = verify(args.model, out, settings=dict(args.set), logdir=args.logdir, on_leaf=bar)
    show(args, result.to_json(), _text(result, args))


def _text(result: "Verification", args: argparse.Namespace) -> str:
    from ai.wording import command_text, rules_note

    verdict = "not proved, and not refuted"
    if result.proved:
        verdict = "proved: the tree never picks a fatal action when another action survives"
    elif result.scenes:
        verdict = "refuted: the tree can pick a fatal action although another action survives"
    proofs = result.to_json()["proofs"]
    lines = [
        verdict + rules_note(result.rules.changes()),
        f"leaves: {len(result.proofs):,}; proved by their box {proofs['box']:,}, "
        f"proved with constraints {proofs['constraints']:,}, "
        f"refuted {len(result.scenes):,}, undecided {len(result.undecided):,}",
    ]
    if result.undecided:
        lines.append(f"undecided leaves, which may or may not be safe: {_some(result.undecided)}")
    if result.scenes:
        first = result.counterexamples[0]
        changes = [word for key, value in args.set for word in ("--set", f"{key}={value}")]
        lines += [
            f"refuted leaves, each with a scene in {first.parent}: {_some(list(result.scenes))}",
            "to see one: " + command_text(["crossy", "watch", args.model, "--scene", first, *changes]),
        ]
    return "\n".join(lines if result.proved else [*lines, "`crossy distill --safe` makes a proved tree"])


def _some(leaves: list[int]) -> str:
    more = f" and {len(leaves) - _LISTED:,} more" if len(leaves) > _LISTED else ""
    return ", ".join(map(str, leaves[:_LISTED])) + more
