"""`crossy watch`"""

import argparse
from pathlib import Path
from typing import Any

from ai.cli import options

_SHARED = ("map", "scene", "replay", "gif", "logdir", "speed", "size", "last", "seconds", "fps")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help=f"{options.MODEL_HELP} (the default)")
    parser.add_argument("--replay", metavar="FILE", help="show a saved game; a MODEL is then its ghost")
    parser.add_argument("--overlay", action="store_true", help="show what the model sees and prefers")
    parser.add_argument("--network", action="store_true", help="show a NEAT model's graph at work")
    parser.add_argument("--start", metavar="S", help="begin S seconds into the episode")
    add_shared(parser, gif="record a GIF, and open no window")


def add_shared(parser: argparse.ArgumentParser, gif: str) -> None:
    """The options that `play` has too."""
    parser.add_argument("--map", type=options.whole, metavar="N", help="a map, by its number (default: 0)")
    parser.add_argument("--scene", metavar="FILE", help="start from a scene, given as JSON")
    options.add_set(parser, "game.preset=hard")
    parser.add_argument("--speed", metavar="X", help="times real time, from 0.0625 to 64 (default: 1)")
    parser.add_argument(
        "--size", type=_size, metavar="WxH", help="in pixels (default: 640x560; of a GIF, 480x420)"
    )
    parser.add_argument("--gif", metavar="FILE", help=gif)
    parser.add_argument("--last", metavar="S", help="show the episode from S seconds before its end")
    parser.add_argument("--seconds", metavar="S", help="the longest to show, up to 600 (a GIF's default: 20)")
    parser.add_argument("--fps", metavar="N", help="a GIF's frames a second, up to 50 (default: 20)")
    options.add_logdir(parser)


def shared(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in _SHARED if (value := getattr(args, name)) is not None}
    return given | {"settings": dict(args.set)}


def written(*names: str | None) -> str:
    """A line for each file that was asked for."""
    return "".join(f"\nwrote {name} ({Path(name).stat().st_size / 1e3:,.1f} kB)" for name in names if name)


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.views.watching import watch

    episode = watch(args.model, overlay=args.overlay, network=args.network, start=args.start, **shared(args))
    show(args, {}, f"{episode}{written(args.gif)}")


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError(f"cannot be {text!r}: write WIDTHxHEIGHT, as in 480x420")
    return int(width), int(height)
