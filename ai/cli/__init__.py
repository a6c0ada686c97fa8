"""The `crossy` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

Those modules parse and print, and import what does the work inside `run`, so `--help` stays fast.
"""

import argparse
import errno
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ai.errors import Interrupted, RunError

COMMANDS = {
    "train": "train an agent, and test its best model on held-out maps",
    "benchmark": "compare learners, settings or saved models over several seeds",
    "evaluate": "score a model on held-out maps",
    "runs": "list runs with their state and score",
    "watch": "watch a model play, or record a GIF",
    "play": "play the game with the arrow keys",
    "report": "write an HTML report of runs or a benchmark",
    "tune": "search for better settings",
    "export": "write a model as ONNX",
    "distill": "turn a model into a decision tree",
    "verify": "prove that a tree makes no avoidable fatal move",
    "study": "compare evolution and learning within a lifetime",
}
BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130
_MENDS = {
    errno.ENOSPC: "free some space; earlier files are whole, and a run can be resumed",
    errno.EFBIG: "raise the limit on file size; earlier files are whole, and a run can be resumed",
    errno.EACCES: "check its permissions, or choose another folder",
    errno.EROFS: "choose another folder",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"error: {message}; see `{self.prog} --help`\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"crossy {import_module('crossy').__version__}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = Parser(prog="crossy", description="Train agents to play a Crossy-Road-style game.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if words[:1] == [name]:
            import_module(f"ai.cli.{name}").configure(command)
    args = parser.parse_args(words or ["--help"])
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(args)
    except KeyboardInterrupt as stop:
        return _say(str(stop) if isinstance(stop, Interrupted) else "Interrupted.", INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, before)


def _run(args: argparse.Namespace) -> int:
    from ai.cli.output import messages_on_stderr
    from crossy.errors import InputError

    try:
        with messages_on_stderr(logging.getLogger("crossy"), args):
            return import_module(f"ai.cli.{args.command}").run(args) or 0
    except InputError as error:
        return _say(f"error: {error}", BAD_INPUT)
    except RunError as error:
        return _say(f"error: {error}", FAILED)
    except MemoryError:
        return _say("error: out of memory; lower pop, envs, buffer or the count of maps", FAILED)
    except BrokenPipeError:  # as in `crossy runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except OSError as error:
        mend = _MENDS.get(error.errno or 0, "check the path")
        return _say(
            f"error: cannot use {error.filename or 'a file'}: {error.strerror or error}; {mend}", FAILED
        )


def _say(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
