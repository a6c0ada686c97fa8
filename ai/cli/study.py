"""`crossy study`"""

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ai.cli import options

if TYPE_CHECKING:
    from ai.experiments.erl_study import ErlStudy

_LEVEL = 0.05


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seeds", help="a range such as 0..99 (inclusive; the default), or a list such as 0,1,2"
    )
    parser.add_argument("--steps", metavar="N", help="training steps of each run (default: 1.5e6)")
    options.add_set(parser, "pop=128 or lr=0.01, for all five conditions")
    parser.add_argument("--config", metavar="FILE", help="settings as JSON or YAML; --set overrides them")
    options.add_workers(parser)
    options.add_logdir(parser)
    options.add_resume(parser, "a study")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import counting_bar, show
    from ai.experiments.erl_study import study

    with ExitStack() as stack:
        finished = study(
            args.seeds,
            config=args.config,
            settings=options.settings(args),
            resume=args.resume,
            logdir=args.logdir,
            workers=args.workers,
            cluster=args.cluster,
            progress=counting_bar(stack, "runs"),
        )
    show(args, finished.to_json() | {"results": finished.results}, _text(finished))


def _text(study: "ErlStudy") -> str:
    from ai.cli.output import table
    from ai.wording import rules_note

    config = study.config
    medians = [
        [name, own["runs"], own["median"], *own["quartiles"][::2], own["birth_score"], own["life_score"]]
        for name, own in study.conditions.items()
    ]
    tests = [
        [test["first"], test["second"], test["u"], f"{test['p']:.2g}", f"{test['p_holm']:.2g}", _ahead(test)]
        for test in study.tests
    ]
    compared = {
        "test_score": f"Test scores on {config.eval.test_maps} unseen maps,",
        "late_score": "With permuted actions, mean scores in the last quarter of a life (late_score),",
    }
    parts = [
        f"{compared[study.judged_by]} after {config.run.steps:,} steps{rules_note(config.rule_changes)}",
        table(["condition", "runs", "median", "25%", "75%", "birth_score", "life_score"], medians),
        f"Two-sided Mann-Whitney U tests, with Holm's correction for {len(tests)} comparisons",
        table(["first", "second", "U", "p", "corrected", f"ahead at {_LEVEL}"], tests),
        f"results: {study.results}",
    ]
    return "\n\n".join(parts)


def _ahead(test: dict[str, Any]) -> str:
    return test["first" if test["wins"] > 0.5 else "second"] if test["p_holm"] < _LEVEL else "undecided"
