"""What a user asks of a benchmark, as typed. It is stored, so that resuming can be checked against it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ai.plugins import Plugin, names_code
from ai.training.banks import MAX_RUN_SEED
from ai.training.layers import CODE_SETTINGS, Flat, option_for
from ai.wording import setting_text
from crossy import InputError
from crossy.schema import Schema, whole_number

MAX_SEEDS = 1000
_OWN_OPTIONS = {"algo": "use --algos", "seed": "use --seeds", "name": "label a row with --config LABEL=FILE"}


class Record(Schema):
    """A request as text."""

    algos: list[str]
    seeds: list[int]
    settings: dict[str, str]
    vary: dict[str, list[str]]
    configs: list[str]
    compare: list[str]

    def code_options(self) -> list[str]:
        """The options that name the user's own code, which no file may run."""
        words = ["--algos", ",".join(self.algos)] if any(map(names_code, self.algos)) else []
        for key, value in self.settings.items():
            if _is_code(key, value):
                words += option_for(key, value)
        for key, values in self.vary.items():
            if any(_is_code(key, value) for value in values):
                words += ["--vary", f"{key}={','.join(values)}"]
        return words

    def check_repeats(self, stored: "Record") -> None:
        """Refuse what differs from `stored`: all runs of a benchmark must have had the same terms."""
        pairs: list[tuple[str, Any, Any]] = [
            (f"--{name.removesuffix('s') if name == 'configs' else name}", given, getattr(stored, name))
            for name in ("algos", "seeds", "configs", "compare")
            if (given := getattr(self, name)) and given != list(filter(names_code, stored.algos))
        ]
        pairs += [(key, value, stored.settings.get(key)) for key, value in self.settings.items()]
        pairs += [(f"--vary {key}", values, stored.vary.get(key)) for key, values in self.vary.items()]
        for name, given, before in pairs:
            if _meaning(given) != _meaning(before):
                raise InputError(
                    f"{name} was {setting_text(before) if before else 'not given'} in this benchmark "
                    f"and cannot become {setting_text(given)} on resuming; leave it out, or start a new one"
                )


@dataclass(frozen=True)
class Request:
    """Whatever was not given is empty."""

    algos: list[Any]
    seeds: list[int]
    settings: Flat
    vary: dict[str, list[Any]]
    shared: Any  # a config file or dict for every row
    labelled: dict[str, Any]  # config files or dicts that are rows
    compare: list[Any]

    def __post_init__(self) -> None:
        for key in (*self.settings, *self.vary):
            if mend := _OWN_OPTIONS.get(key.rpartition(".")[2]):
                raise InputError(f"a benchmark takes no setting {key}; {mend}")
        for key, values in self.vary.items():
            if key in self.settings:
                raise InputError(f"{key} is both set and varied; keep one")
            if len(values) < 2:
                raise InputError(
                    f"--vary {key} needs two values or more, as in pop=64,128; for one, use --set"
                )
            refuse_repeats(f"--vary {key}", [_meaning(as_text(value)) for value in values])
        refuse_repeats("--algos", map(as_text, self.algos))
        refuse_repeats("--compare", self.record.compare)

    @property
    def record(self) -> Record:
        sources = ([] if self.shared is None else [("", self.shared)]) + list(self.labelled.items())
        return Record(
            algos=[as_text(algo) for algo in self.algos],
            seeds=self.seeds,
            settings={key: as_text(value) for key, value in self.settings.items()},
            vary={key: [as_text(value) for value in values] for key, values in self.vary.items()},
            configs=[f"{label}={source}".removeprefix("=") for label, source in sources],
            compare=[
                str(model) if isinstance(model, str | Path) else f"model {number}"
                for number, model in enumerate(self.compare, 1)
            ],
        )

    @property
    def typed(self) -> dict[str, Any]:
        """Every value that the user gave, by its text. Code may run only if it is among them."""
        varied = [value for values in self.vary.values() for value in values]
        return {as_text(value): value for value in (*self.algos, *self.settings.values(), *varied)}


def as_text(value: Any) -> str:
    return Plugin.of(value).name if callable(value) else setting_text(value)


def refuse_repeats(what: str, values: Iterable[Any]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise InputError(f"{what} holds {value} twice; keep one")
        seen.add(value)


def listed(values: Any) -> list[Any]:
    """A list, from one or from text such as `64,128`. Brackets keep a value whole: `[32],[64,64]`."""
    if not isinstance(values, str):
        return list(values) if isinstance(values, Iterable) else [values]
    parts = [part.strip() for part in re.findall(r"(?:\[[^\]]*\]|[^,])+", values)]
    return [part[1:-1] if part[0] + part[-1] == "[]" else part for part in parts if part]


def parse_seeds(seeds: str | int | Iterable[int]) -> list[int]:
    """Seeds from a list, or from text such as `0..4` (inclusive), `0,1,2` or `0..2,7`."""
    parts = seeds.split(",") if isinstance(seeds, str) else seeds if isinstance(seeds, Iterable) else [seeds]
    found: list[int] = []
    for part in islice(parts, MAX_SEEDS + 1):
        found += _span(str(part))[: MAX_SEEDS + 1]
        if len(found) > MAX_SEEDS:
            raise InputError(f"--seeds holds more than the limit of {MAX_SEEDS:,} seeds; give fewer")
    if not found:
        raise InputError("--seeds is empty; give at least one, as in 0..4")
    refuse_repeats("--seeds", found)
    return found


def split_configs(
    config: Any, labelled: Mapping[str, Any] | Sequence[str | Path]
) -> tuple[Any, dict[str, Any]]:
    """The shared config and the labelled ones. In a list, `LABEL=FILE` is a row, and a lone FILE is shared.

    Several files without labels are rows that are labelled by the files' names.
    """
    if isinstance(labelled, Mapping):
        return config, dict(labelled)
    plain = [str(name) for name in labelled if "=" not in str(name) or Path(name).is_file()]
    pairs = [str(name).partition("=")[::2] for name in labelled if str(name) not in plain]
    if len(plain) == 1 and config is None:
        config, plain = plain[0], []
    stems = [Path(name).stem for name in plain]
    pairs += zip(stems if len(set(stems)) == len(stems) else plain, plain, strict=True)
    if not all(label and name for label, name in pairs):
        raise InputError("--config takes FILE or LABEL=FILE, as in small=small.json; give both parts")
    refuse_repeats("--config", (label for label, _ in pairs))
    return config, dict(pairs)


def _span(text: str) -> range:
    first, dots, last = text.partition("..")
    with suppress(InputError):
        low, high = whole_number(first), whole_number(last if dots else first)
        if 0 <= low <= high <= MAX_RUN_SEED:
            return range(low, high + 1)
    raise InputError(
        f"--seeds cannot hold {text[:40]!r}; write a rising range such as 0..4 or a list such as 0,1,2, "
        f"of whole numbers from 0 to {MAX_RUN_SEED}"
    )


def _is_code(key: str, value: str) -> bool:
    return key.rpartition(".")[2] in CODE_SETTINGS and names_code(value)


def _meaning(value: Any) -> Any:
    """The same for `1e5` and `100000`."""
    if isinstance(value, list):
        return [_meaning(item) for item in value]
    with suppress(ValueError, TypeError):
        return int(float(value)) if float(value).is_integer() else float(value)
    return value
