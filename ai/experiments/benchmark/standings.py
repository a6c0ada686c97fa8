"""A benchmark's results, read from its folder at any time: each run, the table and the differences."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ai.experiments.benchmark.folder import BenchFolder, RowTerms, Slot
from ai.experiments.benchmark.players import Played, read_players
from ai.stats import Difference, holm, interquartile_mean, mean_interval, paired, welch
from ai.storage import registry
from ai.storage.files import write_csv, write_json
from ai.storage.metrics import read_metrics
from crossy import InputError

LEVEL = 0.05


class Outcome(NamedTuple):
    """A row of `results.csv`. The figures are NaN unless the run has finished."""

    algo: str  # the row's label
    seed: int | None = None
    test_score: float = np.nan
    test_sd: float = np.nan  # over the test maps
    best_eval: float = np.nan
    auc: float = np.nan  # area under the validation curve, divided by the steps that it spans
    steps: float = np.nan
    seconds: float = np.nan
    steps_per_second: float = np.nan
    cpu_seconds: float = np.nan
    episodes: float = np.nan
    survival: float = np.nan
    score_per_step: float = np.nan
    learner: str = ""
    state: str = "saved"
    error: str = ""
    run: str = ""  # within the benchmark's folder


class Line(NamedTuple):
    """A row of the table: means over finished runs, or for a player, over maps."""

    label: str
    runs: int | None
    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    iqm: float = np.nan
    planner_share: float = np.nan
    survival: float = np.nan
    score_per_step: float = np.nan
    steps: float = np.nan
    cpu_seconds: float = np.nan

    def to_json(self) -> dict[str, Any]:
        figures = {name: value for name, value in self._asdict().items() if name not in ("low", "high")}
        return figures | {"ci95": [self.low, self.high]}


class Comparison(NamedTuple):
    """`first` has the higher mean."""

    first: str
    second: str
    test: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float = np.nan
    supported: bool = False


@dataclass(frozen=True)
class Standings:
    bench: BenchFolder
    runs: list[Outcome]
    players: list[Played]

    @classmethod
    def read(cls, bench: BenchFolder) -> "Standings":
        return cls(bench, [_outcome(slot, bench.path) for slot in bench.slots], read_players(bench))

    @property
    def results(self) -> Path:
        return self.bench.path / "results.csv"

    @property
    def report(self) -> Path | None:
        path = self.bench.path / "report.html"
        return path if path.exists() else None

    @property
    def failed(self) -> list[Outcome]:
        return [run for run in self.runs if run.state == "failed"]

    @property
    def algos(self) -> list[Line]:
        return [self._row_line(row) for row in self.bench.terms.rows]

    @property
    def models(self) -> list[Line]:
        return [self._player_line(player) for player in self.players if player.compared]

    @property
    def fixed_players(self) -> list[Line]:
        return [self._player_line(player) for player in self.players if not player.compared]

    @property
    def lines(self) -> list[Line]:
        return self.algos + self.models + self.fixed_players

    @property
    def row_comparisons(self) -> list[Comparison]:
        """Every two rows, over runs. One learner's rows are paired, as a seed gives them the same start."""
        scores = {
            row.label: {run.seed: run.test_score for run in self._finished(row)}
            for row in self.bench.terms.rows
        }
        found = []
        for one, other in combinations([row for row in self.bench.terms.rows if scores[row.label]], 2):
            first, second = scores[one.label], scores[other.label]
            pairs = one.learner == other.learner and first.keys() == second.keys()
            test, name = (paired, "paired by seed") if pairs else (welch, "Welch")
            found.append(_ordered(one.label, other.label, name, test([*first.values()], [*second.values()])))
        return _corrected(found)

    @property
    def model_comparisons(self) -> list[Comparison]:
        pairs = combinations([player for player in self.players if player.compared], 2)
        return _corrected(
            [_ordered(a.label, b.label, "paired by map", paired(a.scores, b.scores)) for a, b in pairs]
        )

    @property
    def comparisons(self) -> list[Comparison]:
        return self.row_comparisons + self.model_comparisons

    def to_json(self) -> dict[str, Any]:
        terms = self.bench.terms
        groups = {"algos": self.algos, "models": self.models, "fixed_players": self.fixed_players}
        return {name: {line.label: line.to_json() for line in lines} for name, lines in groups.items()} | {
            "comparisons": [comparison._asdict() for comparison in self.comparisons],
            "failed": [{"algo": run.algo, "seed": run.seed, "error": run.error} for run in self.failed],
            "env": terms.env,
            "seeds": terms.seeds,
            "test_maps": terms.maps,
        }

    def write(self) -> None:
        """Write the CSV files. The newest benchmark also puts its results beside its folder."""
        folder = self.bench.path
        rows = self.runs + [_player_outcome(player) for player in self.players if player.compared]
        write_csv(self.results, Outcome._fields, rows)
        write_csv(folder / "table.csv", Line._fields, self.lines)
        write_csv(folder / "comparisons.csv", Comparison._fields, self.comparisons)
        write_json(folder / "summary.json", self.to_json())
        home = folder.resolve().parent
        if registry.find(home / registry.LATEST) == folder.resolve():
            write_csv(home / self.results.name, Outcome._fields, rows)

    def _finished(self, row: RowTerms) -> list[Outcome]:
        return [run for run in self.runs if run.algo == row.label and run.state == "finished"]

    def _row_line(self, row: RowTerms) -> Line:
        if not (runs := self._finished(row)):
            return Line(row.label, 0)
        names = ("survival", "score_per_step", "steps", "cpu_seconds")
        means = [float(np.mean([getattr(run, name) for run in runs])) for name in names]
        return Line(row.label, len(runs), *self._centre([run.test_score for run in runs], row.rules), *means)

    def _player_line(self, player: Played) -> Line:
        centre = self._centre(player.scores.tolist(), player.rules)
        return Line(player.label, None, *centre, player.survival, player.score_per_step)

    def _centre(
        self, scores: Sequence[float], rules: dict[str, Any]
    ) -> tuple[float, float, float, float, float]:
        """The mean, its interval, the interquartile mean, and the share of the planner's score by `rules`."""
        planners = (one.scores.mean() for one in self.players if (one.name, one.rules) == ("planner", rules))
        mean, planner = float(np.mean(scores)), float(next(planners, 0)) or np.nan
        return mean, *mean_interval(scores), interquartile_mean(scores), mean / planner


def curve_area(metrics: dict[str, np.ndarray]) -> float:
    """The mean height of the validation curve over steps."""
    validated = ~np.isnan(metrics.get("validation", np.zeros(0)))
    if not validated.any():
        return np.nan
    steps, scores = metrics["steps"][validated], metrics["validation"][validated]
    return float(np.trapezoid(scores, steps) / np.ptp(steps) if len(steps) > 1 else scores[0])


def _outcome(slot: Slot, home: Path) -> Outcome:
    summary = slot.run.summary() or {}
    place = slot.run.path.relative_to(home).as_posix()
    outcome = Outcome(slot.row.label, slot.seed, learner=slot.row.learner, state="unfinished", run=place)
    stored = {name: summary[name] for name in Outcome._fields[2:] if summary.get(name) is not None}
    outcome = outcome._replace(**stored)
    if outcome.state != "finished":
        return outcome
    speed = round(outcome.steps / max(outcome.seconds, 0.001))
    with suppress(InputError):  # a damaged log costs one figure, and no test score
        outcome = outcome._replace(auc=curve_area(read_metrics(slot.run.path)))
    return outcome._replace(steps_per_second=speed)


def _player_outcome(player: Played) -> Outcome:
    outcome = Outcome(player.label, None, player.scores.mean(), player.scores.std(ddof=1))
    return outcome._replace(survival=player.survival, score_per_step=player.score_per_step)


def _ordered(first: str, second: str, test: str, gap: Difference) -> Comparison:
    if gap.mean < 0:
        return Comparison(second, first, test, -gap.mean, -gap.high, -gap.low, gap.p)
    return Comparison(first, second, test, *gap)


def _corrected(family: list[Comparison]) -> list[Comparison]:
    adjusted = holm([comparison.p for comparison in family]).tolist()
    return [one._replace(p_holm=p, supported=p < LEVEL) for one, p in zip(family, adjusted, strict=True)]
