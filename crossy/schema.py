"""Typed, frozen data that comes from users: rules, scenes and settings."""

import json
import os
import reprlib
from collections.abc import Collection, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator

from crossy.errors import InputError, unknown

MAX_JSON_BYTES = 4 << 20
MAX_YAML_BYTES = 256 << 10  # it is read a hundred times as slowly
MAX_JSON_DEPTH = 16


class Schema(BaseModel):
    """A pydantic model that reads values as people type them, and fails with one `InputError`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, data: Any) -> Any:
        return in_known_case(data, cls.model_fields) if isinstance(data, Mapping) else data

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        return _as_typed(value, cls.model_fields[str(info.field_name)].annotation)

    @classmethod
    def parse(cls, data: Any, what: str = "setting", prefix: str = "") -> Self:
        """Validate `data`. Messages call a field `what`, and put `prefix` before its name."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        if isinstance(cause := problem.get("ctx", {}).get("error"), InputError) and not str(cause).startswith(
            "it "
        ):
            raise cause from None
        name = prefix + ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            owner, stem = cls._owner(problem["loc"][:-1]), name.removesuffix(str(problem["loc"][-1]))
            raise unknown(what, name, [stem + field for field in owner.model_fields])
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if problem["type"] == "missing":
            raise InputError(f"{what} {name} is missing; add it")
        if problem["type"] == "model_type":
            reason = 'it should be an object, such as {"name": value}'
        elif isinstance(problem["input"], Mapping) and problem["type"] == "value_error":
            raise InputError(f"{what} {name}: {reason}" if problem["loc"] else reason)
        raise InputError(f"{what} {name} cannot be {reprlib.repr(problem['input'])}: {reason}")

    @classmethod
    def _owner(cls, path: tuple[int | str, ...]) -> type[BaseModel]:
        owner: Any = cls
        for part in path:
            owner = get_args(owner)[0] if isinstance(part, int) else owner.model_fields[part].annotation
        return owner


def in_known_case(data: Mapping[Any, Any], known: Collection[str]) -> dict[Any, Any]:
    """`data`, with each key that differs from a known one in letter case alone spelled as that one."""
    if all(key in known for key in data):
        return dict(data)
    spellings, result = {name.lower(): name for name in known}, {}
    for key, value in data.items():
        name = key if key in known else spellings.get(str(key).strip().lower(), key)
        if name in result:
            raise InputError(f"{name} is given twice, in different letter case; keep one")
        result[name] = value
    return result


def whole_number(text: str) -> int:
    """Read `64`, `64.0`, `1e5` or `100_000`."""
    try:
        number = Decimal(text)
        if number.is_finite() and number.adjusted() < 30 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise InputError("it should be a whole number, such as 64, 1e5 or 100_000")


def as_list(text: str) -> list[str]:
    """Read `a,b`, `[a, b]` or `none`."""
    text = text.strip("[]() ")
    return [] if text.lower() == "none" else [part.strip("'\" ") for part in text.split(",") if part.strip()]


def _as_typed(value: Any, annotation: Any) -> Any:
    """Turn what was typed for a field into what pydantic takes for its type."""
    if hasattr(value, "tolist"):  # NumPy scalars and arrays
        value = value.tolist()
    options = _options(annotation)
    if isinstance(value, str) and type(None) in options and value.lower() in ("none", "null"):
        return None
    if sequence := next((option for option in options if get_origin(option) is tuple), None):
        if isinstance(value, str):
            value = as_list(value)
        items = [value] if isinstance(value, int | float) else value
        if isinstance(items, list | tuple):
            return [_as_typed(item, get_args(sequence)[0]) for item in items]
        return value
    words = [word for option in options if get_origin(option) is Literal for word in get_args(option)]
    if isinstance(value, str) and value not in words and value.strip().lower() in words:
        return value.strip().lower()
    if isinstance(value, bool) and (int in options or float in options):
        raise InputError("it should be a number")
    if isinstance(value, str) and int in options and str not in options and float not in options:
        return whole_number(value)
    return value


def _options(annotation: Any) -> list[Any]:
    """The types that a field takes, without their bounds."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [annotation]


def read_data(path: str | Path, what: str) -> Any:
    """Read a file that a user wrote: YAML if its suffix says so, and otherwise JSON."""
    is_yaml = Path(path).suffix.lower() in (".yaml", ".yml")
    return (_parse_yaml if is_yaml else parse_json)(_read(path, what), f"{what} {path}")


def read_json(path: str | Path, what: str) -> Any:
    """Read a JSON file of bounded size and depth. `what` names it in messages."""
    return parse_json(_read(path, what), f"{what} {path}")


def _read(path: str | Path, what: str) -> bytes:
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111 (pathlib's can raise)
            return file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}; check the path") from None


def _parse_yaml(raw: bytes, what: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return _without_repeats(
                [(str(key), value) for key, value in self.construct_pairs(node, deep=True)]
            )

    # What looks like a date is a name.
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
    if len(raw) > MAX_YAML_BYTES:
        raise InputError(
            f"{what} is over the limit of {MAX_YAML_BYTES >> 10} kB for YAML; is it the right file?"
        )
    try:
        data = yaml.load(raw, Loader)
    except RecursionError:
        raise _too_deep(what) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{what} is not valid YAML: {' '.join(str(error).split())[:300]}; mend it") from None
    if data is None:
        raise InputError(f"{what} is empty; it should hold lines such as `pop: 64`")
    return _bounded(data, what)


def parse_json(raw: bytes, what: str) -> Any:
    """Parse JSON, refusing input that is too large, too deep or that repeats a key."""
    if len(raw) > MAX_JSON_BYTES:
        raise InputError(f"{what} is over the limit of {MAX_JSON_BYTES >> 20} MB; is it the right file?")
    if not raw.strip():
        raise InputError(f"{what} is empty; it should hold JSON, as in {{}}")
    try:
        data = json.loads(raw, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise _too_deep(what) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        mend = "JSON takes straight double quotes, no trailing commas, and no comments (a .yaml file may)"
        raise InputError(f"{what} is not valid JSON at {place}: {error.msg}; {mend}") from None
    except UnicodeDecodeError:
        raise InputError(f"{what} is not Unicode text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{what}: {error}") from None
    return _bounded(data, what)


def _bounded(data: Any, what: str) -> Any:
    level = [data]
    for _ in range(MAX_JSON_DEPTH + 1):
        nested = [item.values() if isinstance(item, dict) else item for item in level if _nests(item)]
        if sum(map(len, nested)) > MAX_JSON_BYTES:  # YAML's aliases can make a small file vast
            raise InputError(f"{what} holds over {MAX_JSON_BYTES:,} values; is it the right file?")
        level = [child for children in nested for child in children]
    if level:
        raise _too_deep(what)
    return data


def _too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_JSON_DEPTH} deep; is it the right file?")


def _nests(item: Any) -> bool:
    return isinstance(item, dict | list)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if result.setdefault(key, value) != value and value == value:  # NaN is refused by its field
            raise ValueError(f"the key {key[:80]!r} has two values; keep one")
    return result
