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
        "--out",
        metavar="FILE.onnx",
        help="the file to write (default: model.onnx, or if that exists, model-2.onnx and so on)",
    )
    options.add_logdir(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ai.analysis.export import export
    from ai.cli.output import show
    from ai.policies.actions import Discrete
    from ai.storage.files import unused_name
    from ai.tasks.loading import find_player

    model = find_player(args.model, args.logdir)
    path = export(model, args.out or unused_name("model.onnx"))
    size, space = model.interface.observation_size, model.interface.action_space
    if isinstance(space, Discrete):
        actions = "(batch) int64"
    else:
        actions = f"({', '.join(map(str, ['batch', *space.shape]))}) float32"
    show(
        args,
        {"out": path, "env": model.interface.env, "observation_size": size},
        f"wrote {path}: observations (batch, {size}) float32 in, actions {actions} out",
    )
