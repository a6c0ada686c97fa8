"""`crossy tune`"""

import argparse
import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ai.cli import options

if TYPE_CHECKING:
    from ai.experiments.tuning.folder import TuningStudy
    from ai.experiments.tuning.search import Observer, Tuned
    from ai.experiments.tuning.trials import Trial


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--algo", help="the learner (default: neat), or your own as my.py:Class")
    parser.add_argument(
        "--space", metavar="FILE", help="what to vary, as JSON or YAML (default: the learner's own)"
    )
    parser.add_argument("--list", action="store_true", help="print the learner's default space, as JSON")
    parser.add_argument("--trials", metavar="N", help="trials in all (default: 24, or the whole grid)")
    parser.add_argument("--sampler", help="tpe (the default), random or grid")
    parser.add_argument("--parallel", metavar="N", help="trials in a round, run side by side (default: 4)")
    parser.add_argument("--maps", metavar="N", help="dev maps that score a trial (default: 200)")
    parser.add_argument(
        "--no-prune", dest="prune", action="store_false", default=None, help="run every trial to its end"
    )
    closing = parser.add_mutually_exclusive_group()
    closing.add_argument(
        "--final-seeds", metavar="N", help="new seeds on which the winner meets the defaults (default: 3)"
    )
    closing.add_argument(
        "--no-test", dest="final_seeds", action="store_const", const=0,
        help="skip that comparison, and leave the test maps unseen",
    )  # fmt: skip
    parser.add_argument(
        "--resume", nargs="?", const=True, metavar="STUDY",
        help="go on with a study's folder or ALGO/latest; alone, with the newest study",
    )  # fmt: skip
    parser.add_argument("--seed", metavar="N", help="of the search and of every trial (default: 0)")
    options.add_set(parser, "pop=64 or game.preset=hard, fixed for every trial")
    parser.add_argument("--config", metavar="FILE", help="settings as JSON or YAML; the space overrides them")
    options.add_env(parser)
    options.add_budgets(parser)
    options.add_workers(parser)
    options.add_logdir(parser)
    parser.add_argument("--name", help="a label for the study")
    parser.add_argument("--init", metavar="MODEL", help="start every trial from a saved policy")
    parser.add_argument(
        "--headless", "--no-tensorboard", action="store_true", help="as in train; trials are always so"
    )
    options.add_json(parser)
    parser.epilog = "A budget is that of one trial: by default a tenth of a run's, or with --env, a quarter."


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.experiments.tuning.folder import SearchPlan
    from ai.experiments.tuning.search import tune
    from ai.experiments.tuning.spaces import default_space, space_to_json
    from ai.storage.files import to_json
    from ai.training.config import resolve
    from ai.training.layers import read_config

    settings = options.settings(args)
    if args.list:
        space = space_to_json(default_space(resolve(read_config(args.config, settings), settings), settings))
        lines = ",\n".join(f"  {to_json(name)}: {to_json(values)}" for name, values in space.items())
        show(args, space, f"{{\n{lines}\n}}")
        return
    passed = ("space", "config", "resume", "logdir", "workers", "cluster", *SearchPlan.model_fields)
    with ExitStack() as stack:
        result = tune(
            settings=settings, observers=[_progress(stack)], **{name: getattr(args, name) for name in passed}
        )
    show(args, result.to_json(), _closing_lines(result))


def _progress(stack: ExitStack) -> "Observer":
    from ai.cli.output import progress_bar
    from ai.wording import score_text

    bars: list[Any] = []

    def update(study: "TuningStudy", trial: "Trial") -> None:
        if not bars:  # only now, so that bad input draws none
            bars.append(stack.enter_context(progress_bar("trials", study.plan.trials, counted=True)))
        if trial.state == "pruned":
            outcome = f"pruned with {score_text(trial.stages[-1])}"
        else:
            outcome = f"failed: {trial.error}" if trial.score is None else f"scored {score_text(trial.score)}"
        logging.getLogger("crossy").info("trial %d (%s) %s", trial.number, _as_set(trial.settings), outcome)
        bars[0].update(sum(one.state != "waiting" for one in study.trials) - bars[0].n)

    return update


def _as_set(settings: dict[str, Any]) -> str:
    from ai.wording import setting_text

    return " ".join(f"{name}={setting_text(value)}" for name, value in settings.items())


def _closing_lines(result: "Tuned") -> str:
    from statistics import fmean

    from ai.wording import interval_text, score_text

    lines = [
        ", ".join(f"{count} {state}" for state, count in result.states.items()) + f"; see {result.trials}",
        f"best: trial {result.best_trial}, {_as_set(result.best)}",
        f"dev score {score_text(result.dev_score)} (the highest of the trials, so a selected maximum)",
    ]
    if test := result.comparison:
        low, high = test.gain_ci95
        verdict = "better" if low > 0 else "worse" if high < 0 else "not shown to differ"
        is_constant = len(test.seeds) > 1 and low != low
        interval = "the same on every seed, so no interval" if is_constant else interval_text(test.gain_ci95)
        tuned, defaults = (score_text(fmean(scores), test.gain) for scores in (test.tuned, test.defaults))
        seeds = ", ".join(map(str, test.seeds))
        lines += [
            f"test_score on the new seeds {seeds}: tuned {tuned}, defaults {defaults}",
            f"gain {'+' * (test.gain >= 0)}{score_text(test.gain)} ({interval}): {verdict}",
        ]
    return "\n".join([*lines, f"train it, on a trial's budget unless you add one: {result.command}"])
