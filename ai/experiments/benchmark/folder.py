"""A benchmark's folder: its terms, a run folder for each row and seed, and copies of the compared models."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field

from ai.experiments.benchmark.request import MAX_SEEDS, RequestText
from ai.experiments.changes import BOOKKEEPING, first_change, shown
from ai.storage import registry
from ai.storage.files import write_json
from ai.storage.folder import RunFolder
from ai.storage.migrations import check_format, migrate_config, v1_experiments
from ai.tasks.model import Model
from ai.training.banks import BANK_SIZE
from ai.training.layers import Flat, flatten
from ai.wording import setting_text
from crossy.schema import Schema, read_json

HOME = "bench"  # within the logdir
TERMS = "benchmark.json"
MAX_ROWS = 100


class RowTerms(Schema):
    label: str
    learner: str
    rules: Flat  # one of the benchmark's `rule_sets`
    config: dict[str, Any]  # of each of its runs, but for the seed and the name

    @cached_property
    def settings(self) -> Flat:
        return flatten(migrate_config(self.config, TERMS))


class Terms(Schema):
    """What `benchmark.json` holds."""

    env: str
    maps: int = Field(ge=2, le=BANK_SIZE)
    bank: Literal["test", "dev"]
    rule_sets: list[Flat] = Field(min_length=1, max_length=MAX_ROWS)  # as changes to the default rules
    player_settings: Flat  # what compared and fixed players need besides, such as `inputs`
    seeds: list[int] = Field(max_length=MAX_SEEDS)
    rows: list[RowTerms] = Field(max_length=MAX_ROWS)
    request: RequestText
    # The task's own answers, stored so that reading the results runs no code that `env` may name.
    fixed_players: list[str]
    survival_name: str | None
    pace_name: str | None

    @property
    def rules(self) -> Flat:
        """The first set."""
        return self.rule_sets[0]

    @property
    def yardstick(self) -> str | None:
        """The strongest fixed player, unless blind play is the only one."""
        return self.fixed_players[0] if len(self.fixed_players) > 1 else None


class Slot(NamedTuple):
    """The place of one run."""

    row: RowTerms
    seed: int
    run: RunFolder

    def change(self, bank: str) -> str | None:
        """How the run has come to differ from its row, as when it was extended by hand."""
        if not self.run.config_file.exists():
            return None
        planned = self.row.settings | {"seed": self.seed}
        found = flatten(self.run.current_config())
        if key := first_change(planned, found, BOOKKEEPING):
            return f"{key} is {shown(found[key])}, where the benchmark has {shown(planned.get(key))}"
        summary = self.run.summary() or {}
        is_on_other_maps = "test_score" in summary and summary.get("bank", "test") != bank
        return f"it was not scored on the {bank} maps" if is_on_other_maps else None


@dataclass(frozen=True)
class BenchFolder:
    path: Path
    terms: Terms

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_json(path / TERMS, "the benchmark")
        if isinstance(data, dict) and check_format(data.pop("format", None), path / TERMS) == 1:
            v1_experiments.upgrade_benchmark(data, path)
        return cls(path, Terms.parse(data, f"in {path / TERMS}, the field"))

    @classmethod
    def find(cls, name: str | Path, logdir: str | Path) -> Self | None:
        """The benchmark that `name` means: its folder, `bench/latest`, or `latest`."""
        path = registry.find_marked(name, logdir, HOME, TERMS)
        return None if path is None else cls.read(path)

    @property
    def slots(self) -> list[Slot]:
        """Every run, row by row."""
        return [
            Slot(row, seed, RunFolder(self.row_folder(index).path / f"seed-{seed}"))
            for index, row in enumerate(self.terms.rows)
            for seed in self.terms.seeds
        ]

    def row_folder(self, index: int) -> RunFolder:
        """It holds the row's runs, and the model that they start from."""
        slug = re.sub(r"\W+", "-", self.terms.rows[index].label, flags=re.ASCII)[:48].strip("-")
        return RunFolder(self.path / f"{index + 1:02d}-{slug or 'row'}")

    def model_copy(self, index: int) -> Path:
        """Of a compared model, since `ppo/latest` may mean another one on resuming."""
        return self.path / f"model-{index + 1}.npz"

    @property
    def models(self) -> dict[str, str | Path]:
        """The copy of each compared model, or if it has none, its name. That may name code."""
        copies = {name: self.model_copy(index) for index, name in enumerate(self.terms.request.compare)}
        return {name: copy if copy.exists() else name for name, copy in copies.items()}

    @property
    def stop_file(self) -> Path:
        """While it exists, the workers save their runs and stop."""
        return self.path / ".stop"

    def lay_out(self) -> None:
        """Make the folder of each run that has none."""
        for row, seed, run in self.slots:
            if not run.config_file.exists():
                run.path.mkdir(parents=True, exist_ok=True)
                if row.config.get("init"):
                    Model.read(RunFolder(run.path.parent).init_file).save(run.init_file)
                write_json(run.config_file, row.config | {"seed": seed, "name": row.label[:200]})


def rules_text(rules: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={_value_text(value)}" for name, value in rules.items()) or "default rules"


def _value_text(value: Any) -> str:
    """An entry of a mix is its name, and whatever its rules change besides."""
    if isinstance(value, Mapping) and value.keys() == {"name", "rules"}:
        changes = {name: one for name, one in value["rules"].items() if name != "preset"}
        return f"{value['name']}[{rules_text(changes)}]" if changes else str(value["name"])
    return setting_text([*map(_value_text, value)] if isinstance(value, list) else value)
