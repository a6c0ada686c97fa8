"""`crossy export`"""

import argparse

from ai.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model file, a run folder, ALGO/latest, or forward, reflex or champion",
    )
    parser.add_argument(
        "--out", default="model.onnx", metavar="FILE.onnx", help="the file to write (default: model.onnx)"
    )
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.analysis.export import export
    from ai.cli.output import show
    from ai.tasks.loading import load

    model = load(args.model, args.logdir)
    path, size = export(model, args.out), model.interface.observation_size
    show(
        args,
        {"out": path, "env": model.interface.env, "observation_size": size},
        f"wrote {path}: observations (batch, {size}) float32 in, actions (batch) int64 out",
    )
