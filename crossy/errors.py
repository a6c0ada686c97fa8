"""The error for input that a user can mend, and helpers that word it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the mend."""


def unknown(what: str, name: object, known: Iterable[str], guess: bool = True) -> InputError:
    """The error for a name that is not among `known`. It offers one only for a slip of the fingers."""
    text, known = str(name)[:80], list(known)
    section, _, word = text.lower().rpartition(".")
    fitting = [option for option in known if option.lower().startswith(section)]
    words = {option.lower().rpartition(".")[2]: option for option in reversed(fitting)}
    matches = get_close_matches(word, words, n=1, cutoff=0.75)
    close = [words[match] for match in matches if abs(len(match) - len(word)) <= 2]
    close = (close or get_close_matches(text.lower(), known, n=1, cutoff=0.9)) if guess else []
    known = fitting or known
    choices = ", ".join(known[:24]) + (", ..." if len(known) > 24 else "")
    mend = f"did you mean {close[0]!r}?" if close else f"choose from {choices}"
    return InputError(f"unknown {what} {text!r}; {mend}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'this needs the {extra!r} extra; in the project\'s folder, run: pip install ".[{extra}]"'
        ) from None
