"""The `crossy` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

Those modules parse and print, and import what does the work inside `run`, so `--help` stays fast.
"""

import _thread
import argparse
import errno
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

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
    errno.EDQUOT: "free some space; earlier files are whole, and a run can be resumed",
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
    """Run a command and return its exit status. Without `argv`, this process is the command."""
    signalled, old_hook = [], sys.unraisablehook

    def interrupt(number: int, _: object) -> None:
        signalled.append(number)
        raise KeyboardInterrupt

    def interrupt_again(lost: Any) -> None:
        """Python drops an exception that is raised in a finaliser, or in a callback from C."""
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.02, _thread.interrupt_main).start()
        elif not signalled:
            old_hook(lost)

    sys.unraisablehook = interrupt_again
    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        try:
            args = _parse(list(sys.argv[1:] if argv is None else argv))
            if argv is None and getattr(args, "json", False):
                _reserve_stdout()
            status, message = _run(args)
        finally:
            for number, handler in before.items():  # an exit that has begun is not to be interrupted
                signal.signal(number, signal.SIG_IGN if argv is None else handler)
            if argv is not None:
                sys.unraisablehook = old_hook
    except Interrupted as stop:
        status, message = INTERRUPTED, str(stop)
    except (KeyboardInterrupt, Exception) as error:
        if not signalled and not isinstance(error, KeyboardInterrupt):
            raise
        status, message = INTERRUPTED, "Interrupted."
    if signalled and status in (BAD_INPUT, FAILED):  # an interrupted import fails in ways of its own
        status, message = INTERRUPTED, "Interrupted."
    if message:
        print(message, file=sys.stderr)
    return status


def _reserve_stdout() -> None:
    """Keep standard output for the result: what a simulator or C code writes goes to standard error."""
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(prog="crossy", description="Train agents to play a Crossy-Road-style game.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if words[:1] == [name]:
            import_module(f"ai.cli.{name}").configure(command)
    return parser.parse_args(words or ["--help"])


def _run(args: argparse.Namespace) -> tuple[int, str]:
    """The exit status, and the line that explains it."""
    from ai.cli.output import messages_on_stderr
    from crossy.errors import InputError

    try:
        with messages_on_stderr(logging.getLogger("crossy"), args):
            return import_module(f"ai.cli.{args.command}").run(args) or 0, ""
    except InputError as error:
        return BAD_INPUT, f"error: {error}"
    except RunError as error:
        return FAILED, f"error: {error}"
    except MemoryError:
        return FAILED, "error: out of memory; lower pop, envs, buffer or the count of maps"
    except BrokenPipeError:  # as in `crossy runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED, ""
    except OSError as error:
        mend = _MENDS.get(error.errno or 0, "check the path")
        return FAILED, f"error: cannot use {error.filename or 'a file'}: {error.strerror or error}; {mend}"
