"""A benchmark's table and findings in words, for the terminal and for the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ai.experiments.benchmark.standings import LEVEL, Comparison, Line, Standings
from ai.tasks.kinds import task_kind
from ai.wording import rules_note

_LISTED = 15  # comparisons under one heading; comparisons.csv has them all
Finding = tuple[str, list[str]]  # a sentence, and the items that it introduces


def caption(standings: Standings) -> str:
    terms = standings.bench.terms
    same_rules = all(row.rules == terms.rules for row in terms.rows)
    rules = rules_note(terms.rules) if same_rules else "; the rows differ in their rules"
    over = "over runs, and for a single player over maps" if terms.rows else "over maps"
    return f"Score on {terms.maps:,} test maps of {terms.env}{rules}. Intervals are Student's t, {over}."


def table(standings: Standings) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows. A column that no row has a figure for is left out."""
    on_game = task_kind(standings.bench.terms.env).pace_name is not None
    rows = [_cells(line, on_game) for line in standings.lines]
    header = [name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)]
    return header, [[row[name] for name in header] for row in rows]


def findings(standings: Standings) -> list[Finding]:
    """Which differences the data support, and which runs are missing from the table."""
    found = _verdicts(standings.row_comparisons, "rows") + _verdicts(standings.model_comparisons, "models")
    if standings.models and standings.algos:
        found.append(("A saved model is one sample of its learner, so it is not tested against a row.", []))
    if failed := [f"{run.algo}, seed {run.seed}: {run.error}" for run in standings.failed]:
        found.append(("Failed, and left out of the table (error.txt in a run's folder has details):", failed))
    if unfinished := sum(run.state == "unfinished" for run in standings.runs):
        found.append(
            (f"{unfinished} of {len(standings.runs)} runs are unfinished, and left out of the table.", [])
        )
    return found


def _cells(line: Line, on_game: bool) -> dict[str, Any]:
    cells = {
        "algo": line.label,
        "runs": line.runs,
        "mean": line.mean,
        "95% interval": None if np.isnan(line.low) else f"{line.low:.1f} to {line.high:.1f}",
        "IQM": line.iqm,
        "% of planner": 100 * line.planner_share,
        "% survived" if on_game else "% to limit": 100 * line.survival,
        "rows/step": f"{line.score_per_step:.3f}" if on_game and line.runs != 0 else None,
        "steps": None if np.isnan(line.steps) else round(line.steps),
        "CPU s": line.cpu_seconds,
    }
    return {name: None if value != value else value for name, value in cells.items()}


def _verdicts(family: Sequence[Comparison], what: str) -> list[Finding]:
    tested = sorted((one for one in family if not np.isnan(one.p)), key=lambda one: one.p)
    if not tested:
        return [("With one seed for a row, no difference can be supported; give more --seeds.", [])] * bool(
            family
        )
    rule = f"p < {LEVEL}" + (f" after Holm's correction for {len(tested)} tests" if len(tested) > 1 else "")
    supported = [_sentence(one, ">") for one in tested if one.supported]
    open_questions = [_sentence(one, "vs") for one in tested if not one.supported]
    found: list[Finding] = []
    if supported:
        found.append((f"Differences between {what} that the data support ({rule}):", supported))
    if open_questions:
        lead = "Not supported" if supported else f"The data support no difference between {what} ({rule})"
        found.append((f"{lead}, which does not show that they are equal:", open_questions))
    if untested := [f"{one.first} vs {one.second}" for one in family if np.isnan(one.p)]:
        found.append(("Not tested, as a row has one finished run:", untested))
    return [(sentence, _shortened(items)) for sentence, items in found]


def _sentence(one: Comparison, relation: str) -> str:
    p = "p < 0.001" if one.p_holm < 0.001 else f"p = {one.p_holm:.3f}"
    size = f"{one.difference:+.1f} (95% interval {one.low:.1f} to {one.high:.1f}; {one.test}, {p})"
    return f"{one.first} {relation} {one.second}: {size}"


def _shortened(items: list[str]) -> list[str]:
    rest = len(items) - _LISTED
    return items[:_LISTED] + [f"and {rest} more, in comparisons.csv"] * (rest > 0)
