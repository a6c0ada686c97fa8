"""`crossy train`"""

import argparse
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ai.cli import options

if TYPE_CHECKING:
    from ai.experiments.train import Observer, Result
    from ai.training.loop import Training


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--algo", help="the learner (default: neat), or your own as my.py:Class")
    parser.add_argument("--list", action="store_true", help="list the learners; with --algo, its settings")
    parser.add_argument(
        "--seed", metavar="N", help="decides the training maps and all other chance (default: 0)"
    )
    options.add_set(parser, "pop=64, game.preset=hard or eval.every=5")
    parser.add_argument("--config", metavar="FILE", help="settings as JSON, such as a run's config.json")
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
    from dataclasses import asdict

    from ai.cli.output import show

    if args.list:
        from ai.cli.listing import learners, settings

        show(args, *(settings(options.settings(args)) if args.algo else learners()))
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
    show(args, asdict(result) | {"model": result.run / "best.npz"}, _closing_lines(result))


def _bar(stack: ExitStack) -> "Observer":
    from ai.cli.output import progress_bar

    bars: list[Any] = []

    def update(training: "Training", row: Mapping[str, float]) -> None:
        if not bars:  # only now, so that bad input draws none
            bars.append(stack.enter_context(progress_bar(training.config.label)))
        speed = bars[0].format_sizeof(row["steps"] / row["seconds"])
        bars[0].set_postfix_str(f"best_eval {row['best_eval']:.1f}, {speed} steps/s", refresh=False)
        bars[0].update(min(training.progress - bars[0].n, 1 - bars[0].n))

    return update


def _closing_lines(result: "Result") -> str:
    from ai.wording import interval_text, rules_note

    lines = [
        f"{result.algo}, seed {result.seed}: {result.steps:,} steps in {result.seconds:.1f} s",
        f"best_eval {result.best_eval:.1f} (the highest validation mean, so a selected maximum)",
    ]
    if result.lucky_episode is not None:
        lines.append(
            f"best single training episode {result.lucky_episode:g} (luck; a diagnostic, not a score)"
        )
    if result.reached_target is not None:
        lines.append(
            "the target was reached" if result.reached_target else "the budget ran out before the target"
        )
    test = f"{interval_text(result.test_ci95)}, {result.test_maps} unseen maps{rules_note(result.rules)}"
    return "\n".join(
        [*lines, f"test_score {result.test_score:.1f} ({test}); model: {result.run / 'best.npz'}"]
    )
