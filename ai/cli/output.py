"""Printing: results on standard output, and all else on standard error."""

import argparse
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from tqdm import tqdm

from ai.storage.files import to_json
from ai.wording import printable, score_text


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), file=sys.stderr)


@contextmanager
def messages_on_stderr(log: logging.Logger, args: argparse.Namespace) -> Iterator[None]:
    """Show the log. Under --json, whatever a user's own code prints goes there too."""
    handler = _AboveTheBar()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    args.stdout = sys.stdout
    with ExitStack() as stack:
        stack.callback(log.removeHandler, handler)
        if getattr(args, "json", False):
            stack.enter_context(redirect_stdout(sys.stderr))
        yield


def show(args: argparse.Namespace, data: Mapping[str, Any], text: str) -> None:
    """Print a command's result: `data` under --json, and otherwise `text`."""
    result = to_json(dict(data)) if getattr(args, "json", False) else text
    encoding = args.stdout.encoding or "utf-8"
    print(result.encode(encoding, "backslashreplace").decode(encoding), file=args.stdout, flush=True)


def progress_bar(description: str, total: float = 1.0, counted: bool = False) -> tqdm:
    """A bar on a terminal, and nothing in a log file."""
    count = " {n}/{total}" if counted else ""
    shape = "{desc} {percentage:3.0f}%|{bar}|" + count + " {elapsed}<{remaining}{postfix}"
    return tqdm(
        desc=description, total=total, disable=None, bar_format=shape, dynamic_ncols=True, smoothing=0.1
    )


def counting_bar(stack: ExitStack, description: str) -> Callable[[int, int], None]:
    """A function of (done, total). It draws its bar from the first call on, so bad input draws none."""
    bars: list[tqdm] = []

    def update(done: int, total: int) -> None:
        if not bars:
            bars.append(stack.enter_context(progress_bar(description, total, counted=True)))
        bars[0].update(done - bars[0].n)

    return update


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns: text to the left, numbers to the right. Control characters are shown, not obeyed."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[index], int | float) for row in rows) for index in range(len(header))]
    layout = list(zip(widths, numeric, strict=True))
    lines = (
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(row, layout, strict=True)
        )
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else score_text(value)
    return printable(value)
