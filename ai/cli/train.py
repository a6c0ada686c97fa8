"""`crossy train`"""

import argparse
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ai.cli import options

if TYPE_CHECKING:
    from ai.experiments.result import Result
    from ai.experiments.train import Observer
    from ai.training.loop import Training


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--algo", help="the learner (default: neat), or your own as my.py:Class")
    parser.add_argument("--list", action="store_true", help="list the learners; with --algo, its settings")
    parser.add_argument(
        "--seed", metavar="N", help="decides the training maps and all other chance (default: 0)"
    )
    options.add_set(parser, "pop=64, game.preset=hard or eval.every=5")
    parser.add_argument(
        "--config", metavar="FILE", help="settings as JSON or YAML, such as a run's config.json"
    )
    options.add_env(parser)
    options.add_budgets(parser)
    options.add_workers(parser)
    options.add_logdir(parser)
    parser.add_argument("--name", help="a label for the run")
    parser.add_argument("--resume", metavar="RUN", help="go on with a run folder or ALGO/latest")
    parser.add_argument("--init", metavar="MODEL", help="start a new run from a saved policy")
    window = parser.add_mutually_exclusive_group()
    window.add_argument("--headless", action="store_true", help="open no window (the default)")
    window.add_argument("--watch", action="store_true", help="watch the agent learn in a window")
    parser.add_argument("--no-tensorboard", action="store_true", help="log to metrics.csv alone")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show

    if args.list:
        from ai.cli.listing import learners, settings

        show(
            args, *(settings(args.config, options.settings(args)) if args.algo or args.config else learners())
        )
        return
    from ai.experiments.train import train

    with ExitStack() as stack:
        observers = [_bar(stack)]
        if args.watch:
            from ai.views.live import LiveWindow

            observers.append(stack.enter_context(LiveWindow()))
        result = train(
            config=args.config,
            settings=options.settings(args),
            resume=args.resume,
            logdir=args.logdir,
            workers=args.workers,
            cluster=args.cluster,
            tensorboard=not args.no_tensorboard,
            observers=observers,
        )
    show(args, result.to_json() | {"model": result.run / "best.npz"}, _closing_lines(result))


def _bar(stack: ExitStack) -> "Observer":
    from ai.cli.output import progress_bar
    from ai.wording import score_text

    bars: list[Any] = []

    def update(training: "Training", row: Mapping[str, float]) -> None:
        if not bars:  # only now, so that bad input draws none
            bars.append(stack.enter_context(progress_bar(training.config.label)))
        speed = bars[0].format_sizeof(row["steps"] / row["seconds"])
        bars[0].set_postfix_str(f"best_eval {score_text(row['best_eval'])}, {speed} steps/s", refresh=False)
        bars[0].update(min(training.progress - bars[0].n, 1 - bars[0].n))

    return update


def _closing_lines(result: "Result") -> str:
    from ai.wording import interval_text, printable, rules_note, score_text

    lines = [f"{result.algo}, seed {result.seed}: {result.steps:,} steps in {result.seconds:.1f} s"]
    if size := result.policy:
        lines.append(
            f"policy: a {size['kind']} with {size['hidden_nodes']:,} hidden nodes and {size['links']:,} links"
        )
    start = "" if result.start_eval is None else f"; it started from {score_text(result.start_eval)}"
    lines.append(
        f"best_eval {score_text(result.best_eval)} (the highest validation mean: a selected maximum){start}"
    )
    if result.improved is False and result.start_eval is not None:
        lines.append("this run gained nothing: the saved model is the one that it started from")
    elif result.improved is False and result.iterations > 1 and not result.reached_target:
        lines.append(
            "the score never rose after the first validation; unless it was perfect, nothing was learned"
        )
    if result.lucky_episode is not None:
        lines.append(
            f"best single training episode {result.lucky_episode:g} (luck; a diagnostic, not a score)"
        )
    if result.reached_target is not None:
        lines.append(
            "the target was reached" if result.reached_target else "the budget ran out before the target"
        )
    lines += [f"test on {name}: {score_text(score)}" for name, score in (result.test_by_rules or {}).items()]
    test = f"{interval_text(result.test_ci95)}, {result.test_maps} unseen maps{rules_note(result.rules)}"
    lines.append(f"test_score {score_text(result.test_score)} ({test}); model: {result.run / 'best.npz'}")
    return "\n".join(map(printable, lines))
