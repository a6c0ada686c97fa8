"""`crossy evaluate`"""

import argparse
from typing import TYPE_CHECKING

from ai.cli import options

if TYPE_CHECKING:
    from ai.analysis.evaluation import AnalysedEvaluation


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
    parser.add_argument("--scene", metavar="FILE", help="start each episode from this scene")
    parser.add_argument("--out", metavar="FILE", help="write a CSV row for each map")
    parser.add_argument("--trace", metavar="FILE", help="with --map: write a CSV row for each step")
    options.add_workers(parser, cluster=False)
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.analysis.evaluation import evaluate
    from ai.analysis.outputs import file_of
    from ai.cli.output import show
    from ai.storage.files import output_file
    from ai.training.evaluation import prepare, write_trace
    from crossy import InputError

    if args.trace and args.map is None:
        raise InputError("--trace follows one map; add --map N")
    if args.bank and args.map is not None:
        raise InputError("a map's number says which bank it is in; leave out --bank, or --map")
    inputs = (file_of(args.model, args.logdir), args.scene)
    out = args.out and output_file(args.out, ".csv", inputs=inputs, containing=b"map,score,")
    trace = args.trace and output_file(args.trace, ".csv", inputs=inputs, containing=b"step,")
    if out and trace and out.resolve() == trace.resolve():
        raise InputError("--out and --trace name the same file; give each its own")
    how = {"env": args.env, "settings": dict(args.set), "scene": args.scene, "logdir": args.logdir}
    maps = args.maps if args.map is None else [args.map]
    result = evaluate(args.model, maps, bank=args.bank or "dev", workers=args.workers, **how)
    if out:
        result.write_csv(out)
    if trace:
        write_trace(trace, *prepare(args.model, **how), args.map)
    show(args, result.to_json(), _text(result, args.scene))


def _text(result: "AnalysedEvaluation", scene: str | None) -> str:
    from ai.wording import interval_text, rules_note, score_text

    def whole_or_rounded(score: float) -> str:
        return f"{score:.0f}" if score % 1 == 0 and abs(score) < 1e12 else score_text(score)

    task, count, (low, high) = result.task, len(result.scores), result.ci95
    maps = count // max(len(result.by_rules), 1)
    played = f"{maps:,} {result.bank} maps" if result.bank else f"map {result.episodes['map'][0]}"
    played += (f", from the scene {scene}" if scene else "") + rules_note(result.rules)
    lines = [f"mean {score_text(result.mean, high - low)} ({interval_text(result.ci95)}, {played})"]
    if result.by_rules:
        means = (f"{name} {score_text(one.mean)}" for name, one in result.by_rules.items())
        lines.append(f"by rules: {', '.join(means)}")
    lines.append("quartiles " + " / ".join(map(whole_or_rounded, result.quartiles)))
    figures = [f"{task.survival_name} {result.survival:.1%}"] if task.survival_name else []
    figures += [f"{task.pace_name} {score_text(result.score_per_step)}"] if task.pace_name else []
    if figures:
        lines.append(", ".join(figures))
    ends = (f"{name} {number / count:.1%}" for name, number in result.ends.items() if number)
    lines.append(f"ends: {', '.join(ends)}")
    if result.deaths is not None:
        lines.append(result.deaths.summary())
    worst = (f"{row['map']} (score {whole_or_rounded(row['score'])}, {row['end']})" for row in result.worst())
    return "\n".join([*lines, f"worst maps: {', '.join(worst)}"])
