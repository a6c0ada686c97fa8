"""A user's own inputs: a function from a batch of whole observations to a dict of named columns."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ai.errors import RunError
from ai.plugins import Plugin, failure
from crossy.errors import InputError
from crossy.schema import Schema

MAX_COLUMNS = 10_000
_NAME = re.compile(r"[^\W\d]\w{0,79}")


class OwnInputs(Schema):
    """What a model remembers of one function."""

    function: str
    columns: tuple[str, ...]
    # For each column, the one that takes its place in a mirror, after a "-" if with the other sign.
    images: tuple[str, ...] | None = None


def compute(function: Plugin, names: Sequence[str], observations: np.ndarray, out: np.ndarray) -> None:
    """Write the function's columns to `out`, which is (batch, names)."""
    columns = _call(function, observations)
    if len(columns) != len(names) or not all(name in columns for name in names):
        raise _failed(function, f"returned {reprlib.repr(list(columns))}, not {reprlib.repr(list(names))}")
    for index, name in enumerate(names):
        if np.shape(columns[name]) != (len(out),):
            raise _failed(function, f"gave {name} the shape {np.shape(columns[name])}, not ({len(out)},)")
        try:
            out[:, index] = columns[name]
        except (TypeError, ValueError):
            raise _failed(function, f"gave {name} values that are not numbers") from None
    if not np.isfinite(out).all():
        raise _failed(function, f"gave {names[np.argwhere(~np.isfinite(out))[0, 1]]} NaN or infinity")


def examine(function: Plugin, observations: np.ndarray, mirrored: np.ndarray) -> OwnInputs:
    """Try a function on real observations and their mirror images, before any work depends on it."""
    try:
        names = tuple(_call(function, observations))
        if not 0 < len(names) <= MAX_COLUMNS:
            raise _failed(function, f"returned {len(names):,} columns, not 1 to {MAX_COLUMNS:,}")
        for name in names:
            if not (isinstance(name, str) and _NAME.fullmatch(name)):
                raise _failed(function, f"names a column {reprlib.repr(name)}, not in letters, digits and _")
        values, images, alone = (
            _columns(function, names, batch) for batch in (observations, mirrored, observations[-1:])
        )
        if not np.allclose(alone, values[-1:], rtol=1e-4, atol=1e-6):
            raise _failed(function, "depends on the rest of the batch, on earlier calls or on chance")
    except RunError as error:
        raise InputError(str(error)) from error
    return OwnInputs(function=function.name, columns=names, images=_images(names, values, images))


def _images(names: Sequence[str], values: np.ndarray, mirrored: np.ndarray) -> tuple[str, ...] | None:
    """Pair each column with the one that equals it in the mirror, so that weights can still be tied."""
    images: dict[int, str] = {}
    for own in range(len(names)):
        if own in images:
            continue
        free = [other for other in range(own, len(names)) if other not in images]
        for other, sign in ((other, sign) for other in free for sign in ("", "-")):
            if np.allclose(mirrored[:, own], values[:, other] * (-1 if sign else 1), rtol=1e-4, atol=1e-5):
                images[own], images[other] = sign + names[other], sign + names[own]
                break
        else:
            return None
    return tuple(images[own] for own in range(len(names)))


def _columns(function: Plugin, names: Sequence[str], observations: np.ndarray) -> np.ndarray:
    out = np.empty((len(observations), len(names)), np.float32)
    compute(function, names, observations, out)
    return out


def _call(function: Plugin, observations: np.ndarray) -> Mapping[str, Any]:
    view = observations.view()
    view.flags.writeable = False
    code = function.load()
    try:
        columns = code(view)
    except (Exception, SystemExit) as error:
        raise _failed(function, f"raised {failure(error)}") from error
    if not isinstance(columns, Mapping):
        raise _failed(function, f"returned a {type(columns).__name__}")
    return columns


def _failed(function: Plugin, problem: str) -> RunError:
    return RunError(
        f"the input function {function.name} {problem}; it takes a batch of whole observations, "
        "and returns a dict of named columns with a finite number for each observation"
    )
