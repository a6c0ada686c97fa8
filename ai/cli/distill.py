"""`crossy distill`"""

import argparse
from typing import TYPE_CHECKING

from ai.cli import options

if TYPE_CHECKING:
    from ai.analysis.trees.distill import Distillation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="the teacher: a model file, a run folder, ALGO/latest, champion, my.py:agent or FILE.onnx",
    )
    parser.add_argument(
        "--out", metavar="FILE", help="the tree (default: tree.npz, or if that exists, tree-2.npz and so on)"
    )
    parser.add_argument(
        "--max-leaves", type=options.whole, metavar="N",
        help="the most leaves, repairs included (default: 600, and any repairs on top)",
    )  # fmt: skip
    parser.add_argument("--safe", action="store_true", help="repair the tree until `crossy verify` proves it")
    parser.add_argument(
        "--rounds", type=options.whole, metavar="N", help="the most rounds of play and fitting"
    )
    parser.add_argument(
        "--samples", type=options.whole, metavar="N", help="observations that a round adds at most"
    )
    parser.add_argument(
        "--seed", type=options.whole, default=0, help="decides the training maps (default: 0)"
    )
    parser.add_argument(
        "--rules", action="store_true", help="distil nothing: MODEL is a tree, so only print its rules"
    )
    options.add_env(parser)
    options.add_set(parser, "game.preset=hard")
    options.add_workers(parser, cluster=False)
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.analysis.trees.distill import distill, rules_of
    from ai.cli.output import progress_bar, show
    from ai.storage.files import output_file, unused_name, user_path
    from ai.wording import score_text
    from crossy import InputError

    if args.rules:
        if args.safe or args.max_leaves or args.rounds or args.samples or args.set or args.out:
            raise InputError("--rules prints a tree as it is; leave it out to distil, which prints them too")
        rules = rules_of(args.model, args.logdir)
        show(args, {"tree": rules}, rules)
        return
    names = ("max_leaves", "safe", "rounds", "samples", "seed", "env", "workers", "logdir")
    if not args.out:
        output_file(unused_name("tree.npz"))  # a folder that cannot be written is refused before any work
    with progress_bar("distilling") as bar:

        def report(progress: float, best_eval: float) -> None:
            bar.set_postfix_str(f"best_eval {score_text(best_eval)}", refresh=False)
            bar.update(progress - bar.n)

        how = {name: getattr(args, name) for name in names}
        result = distill(args.model, args.out, settings=dict(args.set), on_round=report, **how)
    out = user_path(args.out or unused_name("tree.npz"))  # chosen late, as another tree may have come since
    if not args.out:
        result.model.save(out)
    show(args, result.to_json() | {"model": out}, f"{rules_of(result.model)}\n\n{_text(result, out)}")


def _text(result: "Distillation", out: object) -> str:
    from ai.wording import interval_text, rules_note, score_text

    tree, test, teacher = result.tree, result.test, result.teacher_test
    size = f"{tree.leaves:,} leaves, depth {tree.depth}"
    if result.repairs is not None:
        size += f"; proved, with {result.repairs:,} of those leaves added by repairs"
    share = f"; the tree has {test.mean / teacher.mean:.1%} of it" if min(test.mean, teacher.mean) > 0 else ""
    maps = f"{len(test.scores) // max(len(test.by_rules), 1):,} unseen maps{rules_note(test.rules)}"
    lines = [
        size,
        f"test_score {score_text(test.mean)} ({interval_text(test.ci95)}, {maps}); model: {out}",
        f"teacher_score {score_text(teacher.mean)} ({interval_text(teacher.ci95)}){share}",
    ]
    return "\n".join(lines)
