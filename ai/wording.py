"""Scores, settings and commands in words, alike in commands, tables and reports."""

import math
import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_BARE = ("mix", "step_cap")  # changes of the rules that are no field of the section `game`


def printable(text: object) -> str:
    """Text for a terminal: control characters are shown, not obeyed."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def setting_text(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(setting_text, value)) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def rules_note(rules: Mapping[str, Any]) -> str:
    """What to add to a score that was not made on the default rules."""
    names = {name: name if "." in name or name in _BARE else f"game.{name}" for name in rules}
    changes = " ".join(f"{names[name]}={setting_text(value)}" for name, value in rules.items())
    return f"; not on the default rules: {changes}" if rules else ""


def command_text(words: Iterable[object]) -> str:
    """A command that can be pasted into this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([str(word) for word in words])


def score_text(score: float, resolution: float = 0.0) -> str:
    """A score, of whatever size: at least three significant digits, and a decimal.

    If `resolution` is given, there are digits enough to show a difference of that size.
    """
    needed = [1] + [
        digits - 1 - math.floor(math.log10(abs(size)))
        for size, digits in ((score, 3), (resolution, 1))
        if size and math.isfinite(size)
    ]
    return f"{score:.{max(needed)}f}" if max(needed) <= 6 and abs(score) < 1e12 else f"{score:.6g}"


def interval_text(bounds: Sequence[float]) -> str:
    low, high = bounds
    if low != low:
        return "too few for an interval"
    return f"95% interval {score_text(low, high - low)} to {score_text(high, high - low)}"
