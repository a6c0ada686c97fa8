"""A benchmark's results, read from its folder at any time: each run, the table and the differences."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ai.experiments.benchmark.folder import BenchFolder, RowTerms, Slot, rules_text
from ai.experiments.benchmark.players import PlayerScores, read_players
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
    state: str = "saved"  # or of a run: finished, unfinished, failed or changed
    error: str = ""
    run: str = ""  # within the benchmark's folder
    steps_to_target: float = np.nan  # if the run had a target, and reached it
    rules: str = ""
    bank: str = ""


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
    reached_target: int | None = None  # how many runs did, if they had one
    steps_to_target: float = np.nan  # of those runs
    rules: str = ""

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
    players: list[PlayerScores]

    @classmethod
    def read(cls, bench: BenchFolder) -> "Standings":
        return cls(bench, [_outcome(slot, bench) for slot in bench.slots], read_players(bench))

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
        """Every two rows that have the same rules, over runs.

        One learner's rows are paired, as a seed gives them the same start.
        """
        scores = {
            row.label: {run.seed: run.test_score for run in self._finished(row)}
            for row in self.bench.terms.rows
        }
        found = []
        for one, other in combinations([row for row in self.bench.terms.rows if scores[row.label]], 2):
            if one.rules != other.rules:
                continue
            first, second = scores[one.label], scores[other.label]
            pairs = one.learner == other.learner and first.keys() == second.keys()
            test, name = (paired, "paired by seed") if pairs else (welch, "Welch")
            found.append(_ordered(one.label, other.label, name, test([*first.values()], [*second.values()])))
        return _corrected(found)

    @property
    def model_comparisons(self) -> list[Comparison]:
        pairs = combinations([player for player in self.players if player.compared], 2)
        return _corrected(
            [
                _ordered(a.label, b.label, "paired by map", paired(a.scores, b.scores))
                for a, b in pairs
                if a.rules == b.rules
            ]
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
            "bank": terms.bank,
        }

    def write(self) -> None:
        """Write the CSV files. The newest benchmark also puts its results beside its folder."""
        folder = self.bench.path
        rows = self.runs + [self._player_outcome(player) for player in self.players if player.compared]
        write_csv(self.results, Outcome._fields, rows)
        write_csv(folder / "table.csv", Line._fields, self.lines)
        write_csv(folder / "comparisons.csv", Comparison._fields, self.comparisons)
        write_json(folder / "summary.json", self.to_json())
        if registry.is_latest(folder):
            write_csv(folder.resolve().parent / self.results.name, Outcome._fields, rows)

    def _finished(self, row: RowTerms) -> list[Outcome]:
        return [run for run in self.runs if run.algo == row.label and run.state == "finished"]

    def _row_line(self, row: RowTerms) -> Line:
        line = Line(row.label, len(runs := self._finished(row)), rules=rules_text(row.rules))
        if not runs:
            return line
        names = ("survival", "score_per_step", "steps", "cpu_seconds")
        means: dict[str, Any] = {name: fmean(getattr(run, name) for run in runs) for name in names}
        if row.settings.get("target") is not None:
            steps = [run.steps_to_target for run in runs if not np.isnan(run.steps_to_target)]
            means |= {"reached_target": len(steps), "steps_to_target": fmean(steps or [np.nan])}
        return line._replace(**self._centre([run.test_score for run in runs], row.rules), **means)

    def _player_line(self, player: PlayerScores) -> Line:
        line = Line(player.label, None, survival=player.survival, score_per_step=player.score_per_step)
        return line._replace(rules=rules_text(player.rules), **self._centre(player.scores, player.rules))

    def _centre(self, scores: ArrayLike, rules: dict[str, Any]) -> dict[str, Any]:
        """The mean, its interval, the interquartile mean, and the share of the yardstick's score."""
        yardstick = (self.bench.terms.yardstick, rules)
        best = next((one.scores.mean() for one in self.players if (one.name, one.rules) == yardstick), 0)
        mean, (low, high) = float(np.mean(np.asarray(scores))), mean_interval(scores)
        share = mean / float(best) if best > 0 else np.nan
        return {
            "mean": mean,
            "low": low,
            "high": high,
            "iqm": interquartile_mean(scores),
            "planner_share": share,
        }

    def _player_outcome(self, player: PlayerScores) -> Outcome:
        outcome = Outcome(player.label, None, player.scores.mean(), player.scores.std(ddof=1))
        outcome = outcome._replace(survival=player.survival, score_per_step=player.score_per_step)
        return outcome._replace(rules=rules_text(player.rules), bank=self.bench.terms.bank)


def curve_area(metrics: dict[str, np.ndarray]) -> float:
    """The mean height of the validation curve over steps."""
    validated = ~np.isnan(metrics.get("validation", np.zeros(0)))
    if not validated.any():
        return np.nan
    steps, scores = metrics["steps"][validated], metrics["validation"][validated]
    return float(np.trapezoid(scores, steps) / np.ptp(steps) if len(steps) > 1 else scores[0])


def _outcome(slot: Slot, bench: BenchFolder) -> Outcome:
    summary, bank = slot.run.summary() or {}, bench.terms.bank
    place = slot.run.path.relative_to(bench.path).as_posix()
    outcome = Outcome(slot.row.label, slot.seed, learner=slot.row.learner, run=place)
    outcome = outcome._replace(rules=rules_text(slot.row.rules), bank=bank)
    if change := slot.change(bank):
        return outcome._replace(state="changed", error=change)
    if summary.get("state") != "finished":
        return outcome._replace(state=summary.get("state", "unfinished"), error=summary.get("error", ""))
    names = Outcome._fields[Outcome._fields.index("test_score") : Outcome._fields.index("learner")]
    outcome = outcome._replace(**{name: summary[name] for name in names if summary.get(name) is not None})
    with suppress(InputError):  # a damaged log costs one figure, and no test score
        outcome = outcome._replace(auc=curve_area(read_metrics(slot.run.path)))
    return outcome._replace(
        state="finished",
        steps_per_second=round(outcome.steps / max(outcome.seconds, 0.001)),
        steps_to_target=outcome.steps if summary.get("reached_target") else np.nan,  # a run ends there
    )


def _ordered(first: str, second: str, test: str, gap: Difference) -> Comparison:
    if gap.mean < 0:
        return Comparison(second, first, test, -gap.mean, -gap.high, -gap.low, gap.p)
    return Comparison(first, second, test, *gap)


def _corrected(family: list[Comparison]) -> list[Comparison]:
    adjusted = holm([comparison.p for comparison in family]).tolist()
    return [one._replace(p_holm=p, supported=p < LEVEL) for one, p in zip(family, adjusted, strict=True)]
