"""Imports pygame-ce, or says in one line how to get one that works."""

import os
from importlib.util import find_spec
from types import ModuleType

from crossy.errors import InputError, require

OLDEST = (2, 5, 1)  # in 2.5.0 `blit` needs a place; keep it equal to the bound in pyproject.toml

# The two distributions install the same folder, so removing one of them breaks the other.
_REINSTALL = "pip uninstall -y pygame pygame-ce, and then: pip install pygame-ce"


def import_pygame() -> ModuleType:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if find_spec("pygame") is None:
        return require("pygame", "view")
    try:
        import pygame
    except Exception as error:  # a mixture of the two distributions' files can raise anything
        cause = str(error).partition("\n")[0]
        raise InputError(f"pygame is installed but does not load ({cause}); run: {_REINSTALL}") from None
    if not getattr(pygame, "IS_CE", False):
        raise InputError(f"this needs pygame-ce, and another pygame is in its place; run: {_REINSTALL}")
    if tuple(pygame.version.vernum) < OLDEST:
        raise InputError(
            f"this needs pygame-ce {'.'.join(map(str, OLDEST))} or later, and {pygame.version.ver} is "
            "installed; run: pip install --upgrade pygame-ce"
        )
    return pygame
