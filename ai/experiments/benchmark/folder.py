"""A benchmark's folder: its terms, a run folder for each row and seed, and the players' scores."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field

from ai.experiments.benchmark.plan import MAX_ROWS, Plan
from ai.experiments.benchmark.request import MAX_SEEDS, Record
from ai.storage import registry
from ai.storage.files import write_json
from ai.storage.folder import RunFolder, new_folder
from ai.storage.migrations import FORMAT, check_format
from ai.tasks.loading import FIXED_PLAYERS
from ai.training.banks import BANK_SIZE
from crossy.schema import Schema, read_json

HOME = "bench"  # within the logdir
TERMS = "benchmark.json"


class RowTerms(Schema):
    label: str
    learner: str
    rules: dict[str, Any]  # changes to the default ones


class Terms(Schema):
    """What `benchmark.json` holds. Each run's settings are in its own folder."""

    env: str
    maps: int = Field(ge=2, le=BANK_SIZE)
    rules: dict[str, Any]  # of the saved models
    seeds: list[int] = Field(max_length=MAX_SEEDS)
    rows: list[RowTerms] = Field(max_length=MAX_ROWS)
    request: Record


class Slot(NamedTuple):
    row: RowTerms
    seed: int
    run: RunFolder


@dataclass(frozen=True)
class BenchFolder:
    path: Path
    terms: Terms

    @classmethod
    def create(cls, logdir: str | Path, plan: Plan, request: Record) -> Self:
        rows = [
            RowTerms(label=row.label, learner=row.config.run.algo, rules=row.config.rule_changes)
            for row in plan.rows
        ]
        terms = Terms(
            env=plan.env, maps=plan.maps, rules=plan.rules, seeds=plan.seeds, rows=rows, request=request
        )
        bench = cls(new_folder(Path(logdir) / HOME), terms)
        planned = {row.label: row for row in plan.rows}
        for slot in bench.slots:
            row = planned[slot.row.label]
            slot.run.path.mkdir(parents=True)
            write_json(slot.run.config_file, row.seeded(slot.seed).to_json())
            if row.init is not None:
                row.init.save(slot.run.init_file)
        for place, model in zip(bench.models.values(), plan.models, strict=True):
            if isinstance(place, Path):  # a copy, since `ppo/latest` may mean another model on resuming
                model.save(place)
        write_json(bench.path / TERMS, {"format": FORMAT} | terms.model_dump(mode="json"))
        registry.mark_latest(bench.path)
        return cls.read(bench.path)

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_json(path / TERMS, "the benchmark")
        if isinstance(data, dict):
            check_format(data.pop("format", None), path / TERMS)
        return cls(path, Terms.parse(data, f"in {path / TERMS}, the field"))

    @classmethod
    def find(cls, name: str | Path, logdir: str | Path) -> Self | None:
        """The benchmark that `name` means: its folder, `bench/latest`, or `latest`."""
        for home in (logdir, Path(logdir) / HOME):
            if (path := registry.find(name, home)) and (path / TERMS).is_file():
                return cls.read(path)
        return None

    @property
    def slots(self) -> list[Slot]:
        """Every run, row by row."""
        return [
            Slot(row, seed, RunFolder(self.path / f"{number:02d}-{_slug(row.label)}" / f"seed-{seed}"))
            for number, row in enumerate(self.terms.rows, 1)
            for seed in self.terms.seeds
        ]

    @property
    def models(self) -> dict[str, str | Path]:
        """What `load` takes for each model that is compared."""
        return {
            name: name if name in FIXED_PLAYERS else self.path / f"model-{number}.npz"
            for number, name in enumerate(self.terms.request.compare, 1)
        }

    @property
    def stop_file(self) -> Path:
        """While it exists, the workers save their runs and stop."""
        return self.path / ".stop"

    @property
    def resume_command(self) -> str:
        words = ["crossy", "benchmark", "--resume", str(self.path), *self.terms.request.code_options()]
        return shlex.join(words)


def _slug(label: str) -> str:
    return re.sub(r"\W+", "-", label, flags=re.ASCII)[:48].strip("-") or "row"
