"""`crossy play`"""

import argparse

from ai.cli import options, watch


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ghost", nargs="?", const="champion", metavar="MODEL",
        help=f"race an agent: {options.MODEL_HELP} (the default)",
    )  # fmt: skip
    parser.add_argument("--replay", metavar="FILE", help="race the ghost of a saved game, on its map")
    parser.add_argument("--save", metavar="FILE", help="save your last game, for `crossy watch --replay`")
    watch.add_shared(parser, recorded="your last game, once the window is closed")


def run(args: argparse.Namespace) -> None:
    from ai.cli.output import show
    from ai.views.game.playing import play

    episode = play(ghost=args.ghost, save=args.save, **watch.shared(args))
    text = f"{episode}{watch.written(args.save, args.gif, args.video)}" if episode else "no game was played"
    show(args, {}, text)
