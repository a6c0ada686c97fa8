"""How an environment is made and read. A run takes these as settings, and its model remembers them."""

import ast
import json
import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from crossy.errors import InputError
from crossy.schema import Schema, whole_number

STEP_CAP = 100_000
MAX_FRAMES = 64
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def keyword_value(typed: Any) -> Any:
    """What was typed after `env_kwargs.name=`, as the constructor gets it. Quotes keep a text a text."""
    if not isinstance(typed, str):
        return typed
    text = typed.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[1-9]\d*[eE]\d", text):
        return whole_number(text)
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return _plain(parse(text))
    if re.fullmatch(r"\[[^\[\]]*\]", text):  # the shell has taken the quotes from its items
        return [keyword_value(item.strip()) for item in text[1:-1].split(",")]
    return typed


def _plain(value: Any) -> Any:
    """As a file would give it back: tuples and arrays become lists."""

    def as_list(item: Any) -> Any:
        if not hasattr(item, "tolist"):
            raise TypeError(f"it holds a {type(item).__name__}")
        return item.tolist()

    return json.loads(json.dumps(value, allow_nan=False, default=as_list))


def _storable(keywords: Any) -> Any:
    """The keywords in a form that means the same when it is read again."""
    if not isinstance(keywords, dict):
        raise InputError("name each keyword, as in env_kwargs.is_slippery=false")
    try:
        values = {name: _plain(keyword_value(typed)) for name, typed in sorted(keywords.items())}
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a file cannot hold them ({error}); pass such keywords in a function, with --env my.py:make"
        ) from None
    return {
        name: value if keyword_value(value) == value else json.dumps(value) for name, value in values.items()
    }


Keywords = Annotated[dict[str, JsonValue], BeforeValidator(_storable)]


class EnvOptions(Schema):
    env_kwargs: Keywords = Field(default_factory=dict)
    """Keywords for the environment's constructor, as in env_kwargs.is_slippery=false."""
    frames: int = Field(1, ge=1, le=MAX_FRAMES)
    """How many of the last observations the policy reads."""
    step_cap: int = Field(STEP_CAP, ge=1, le=10**9)
    """Steps after which an episode is cut, if the environment has no time limit of its own."""

    @property
    def rule_changes(self) -> dict[str, Any]:
        cap = {} if self.step_cap == STEP_CAP else {"step_cap": self.step_cap}
        return {f"env_kwargs.{name}": value for name, value in self.env_kwargs.items()} | cap

    @property
    def input_changes(self) -> dict[str, Any]:
        return {} if self.frames == 1 else {"frames": self.frames}
