"""What a user asks of a benchmark, as typed. It is stored, so that resuming can be checked against it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ai.experiments.changes import meaning
from ai.experiments.runner import Repeated
from ai.plugins import Plugin, names_code
from ai.tasks.kinds import TASKS
from ai.tasks.model import Model
from ai.training.banks import MAX_RUN_SEED
from ai.training.layers import Flat, flatten, named_code, option_for
from ai.wording import setting_text
from crossy import InputError
from crossy.schema import Schema, as_list, whole_number

MAX_SEEDS = 1000
_OWN_OPTIONS = {"algo": "use --algos", "seed": "use --seeds", "name": "label a row with --config LABEL=FILE"}


class RequestText(Schema):
    """A request as it is stored."""

    algos: list[str]
    seeds: list[int]
    settings: dict[str, str]
    vary: dict[str, list[str]]
    configs: list[str]
    compare: list[str]
    bank: str | None = None

    def options(self) -> Flat:
        """All that was given, by the name of its option or setting."""
        named: Flat = {"--algos": self.algos, "--seeds": self.seeds, "--config": self.configs}
        named |= {"--compare": self.compare, "--bank": self.bank}
        varied = {f"--vary {key}": values for key, values in self.vary.items()}
        return {name: value for name, value in named.items() if value} | self.settings | varied

    def code_options(self) -> list[str]:
        """The options that name the user's own code, which no file may run."""
        words = ["--algos", ",".join(self.algos)] if any(map(names_code, self.algos)) else []
        for key in named_code(self.settings):
            words += option_for(key, self.settings[key])
        for key, values in self.vary.items():
            if any(named_code({key: value}) for value in values):
                words += ["--vary", f"{key}={','.join(f'[{one}]' if ',' in one else one for one in values)}"]
        if any(names_code(name) or name.lower().endswith(".onnx") for name in self.compare):
            words += ["--compare", *self.compare]
        return words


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
    bank: str | None

    def __post_init__(self) -> None:
        if self.bank not in (None, "test", "dev"):
            raise InputError(
                f"--bank cannot be {self.bank!r}; use dev for choosing, or test for final figures"
            )
        for key in (*self.settings, *self.vary):
            if not is_for_task(key) and (mend := _OWN_OPTIONS.get(key.rpartition(".")[2])):
                raise InputError(f"a benchmark takes no setting {key}; {mend}")
        for key, values in self.vary.items():
            if key in self.settings:
                raise InputError(f"{key} is both set and varied; keep one")
            if len(values) < 2:
                raise InputError(
                    f"--vary {key} needs two values or more, as in pop=64,128; for one, use --set"
                )
            refuse_repeats(f"--vary {key}", [_distinct(key, as_text(value)) for value in values])
        refuse_repeats("--algos", self.record.algos)
        refuse_repeats("--compare", self.record.compare)

    @property
    def record(self) -> RequestText:
        sources = ([] if self.shared is None else [("", self.shared)]) + list(self.labelled.items())
        return RequestText(
            algos=[learner_name(algo) for algo in self.algos],
            seeds=self.seeds,
            settings={key: as_text(value) for key, value in self.settings.items()},
            vary={key: [as_text(value) for value in values] for key, values in self.vary.items()},
            configs=[as_text(f"{label}={source}").removeprefix("=") for label, source in sources],
            compare=[
                as_text(player) if isinstance(player, str | Path) else f"model {number}"
                for number, player in enumerate(self.compare, 1)
            ],
            bank=self.bank,
        )

    @cached_property
    def typed(self) -> dict[str, Any]:
        """Every value that the user gave, by its text. Code may run only if it is among them."""
        dicts = [one for one in (self.shared, *self.labelled.values()) if isinstance(one, Mapping)]
        values = [*self.algos, *(value for one in (self.settings, *dicts) for value in flatten(one).values())]
        values += [value for varied in self.vary.values() for value in varied]
        values += [part for value in values if isinstance(value, str) for part in as_list(value)]
        values += [part for value in values if isinstance(value, list | tuple) for part in value]
        return {as_text(value): value for value in values}

    def named_again(self, stored: Mapping[str, Any]) -> Flat:
        """Those of the `stored` settings that name code which the user has given too, as it was given."""
        found = {}
        for key in named_code(stored):
            is_list = isinstance(stored[key], list | tuple)
            names = stored[key] if is_list else [stored[key]]
            if all(name in self.typed for name in names if names_code(name)):
                given = [self.typed.get(name, name) for name in names]
                found[key] = given if is_list else given[0]
        return found

    def repeated(self, stored: RequestText, has_report: bool) -> Repeated:
        """What the command that resumes must hold."""
        given = {"algos": self.algos, "settings": self.settings.values(), "vary": chain(*self.vary.values())}
        objects = [name for name, values in given.items() if _holds_object(list(values))]
        objects += ["compare"] * any(not isinstance(one, str | Path | Model) for one in self.compare)
        return Repeated(stored.code_options() + ["--no-report"] * (not has_report), objects)


def as_text(value: Any) -> str:
    """As it would be typed. Bytes of a path that are not UTF-8 are spelled out."""
    if isinstance(value, list | tuple):
        return setting_text([as_text(part) for part in value])
    text = Plugin.of(value).name if callable(value) else setting_text(value)
    return text.encode(errors="backslashreplace").decode()


def is_for_task(key: str) -> bool:
    return any(key.partition(".")[0] in kind.Settings.model_fields for kind in TASKS)


def learner_name(algo: Any) -> str:
    return as_text(algo) if names_code(as_text(algo)) else as_text(algo).lower()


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


def _holds_object(value: Any) -> bool:
    return any(map(_holds_object, value)) if isinstance(value, list | tuple) else callable(value)


def _distinct(key: str, text: str) -> Any:
    """What tells a varied value from the others. Two files may define code of one name."""
    return text if names_code(text) else meaning(key, text)
