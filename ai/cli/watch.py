"""`crossy watch`"""

import argparse
from typing import Any

from ai.cli import options

_SHARED = ("map", "scene", "replay", "gif", "video", "logdir", "speed", "size", "last", "seconds", "fps")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help=f"{options.MODEL_HELP} (the default)")
    parser.add_argument(
        "--compare", action="extend", nargs="+", default=[], metavar="MODEL",
        help="race these models on one map, under the default rules unless --set changes them",
    )  # fmt: skip
    options.add_env(parser)
    parser.add_argument("--replay", metavar="FILE", help="show a saved game; a MODEL is then its ghost")
    parser.add_argument("--overlay", action="store_true", help="show what the model sees and prefers")
    parser.add_argument("--network", action="store_true", help="show a NEAT model's graph at work")
    parser.add_argument("--start", metavar="S", help="begin S seconds into the episode")
    add_shared(parser, recorded="the episode, and open no window")


def add_shared(parser: argparse.ArgumentParser, recorded: str) -> None:
    """The options that `play` has too."""
    parser.add_argument("--map", type=options.whole, metavar="N", help="a map, by its number (default: 0)")
    parser.add_argument("--scene", metavar="FILE", help="start from a scene, given as JSON")
    options.add_set(parser, "game.preset=hard")
    parser.add_argument("--speed", metavar="X", help="times real time, from 0.0625 to 64 (default: 1)")
    parser.add_argument(
        "--size", type=_size, metavar="WxH", help="in pixels (default: 640x560; recorded, 480x420)"
    )
    parser.add_argument("--video", metavar="FILE", help=f"record as an MP4 video {recorded}")
    parser.add_argument("--gif", metavar="FILE", help=f"record as a GIF {recorded}")
    parser.add_argument("--last", metavar="S", help="show the episode from S seconds before its end")
    parser.add_argument("--seconds", metavar="S", help="the longest to show, up to 600 (recorded: 20)")
    parser.add_argument("--fps", metavar="N", help="frames a second, up to 50 (video: 30; GIF: 20)")
    options.add_logdir(parser)


def shared(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in _SHARED if (value := getattr(args, name)) is not None}
    return given | {"settings": dict(args.set)}


def written(*names: str | None) -> str:
    """A line for each file that was asked for."""
    from ai.storage.files import user_path

    return "".join(
        f"\nwrote {name} ({user_path(name).stat().st_size / 1e3:,.1f} kB)" for name in names if name
    )


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.views.watching import watch
    from ai.wording import printable

    own = {name: getattr(args, name) for name in ("compare", "env", "overlay", "network", "start")}
    shown = watch(args.model, **own, **shared(args))
    lines = (
        [f"{printable(name)}, {episode}" for name, episode in shown.items()] if args.compare else [str(shown)]
    )
    show(args, {}, "\n".join(lines) + written(args.gif, args.video))


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError(f"cannot be {text!r}: write WIDTHxHEIGHT, as in 480x420")
    return int(width), int(height)
