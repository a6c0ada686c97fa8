"""A benchmark's table and findings in words, for the terminal and for the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ai.experiments.benchmark.folder import Terms, rules_text
from ai.experiments.benchmark.standings import LEVEL, Comparison, Line, Standings
from ai.wording import score_text

_LISTED = 15  # comparisons under one heading; comparisons.csv has them all
Finding = tuple[str, list[str]]  # a sentence, and the items that it introduces


def caption(standings: Standings) -> str:
    terms = standings.bench.terms
    rules = f"; not on the default rules: {rules_text(terms.rule_sets[0])}" if terms.rule_sets[0] else ""
    rules = rules if len(terms.rule_sets) == 1 else ", by several sets of rules"
    over = "over runs, and for a single player over maps" if terms.rows else "over maps"
    maps = f"{terms.maps:,} {terms.bank} maps of {terms.env}"
    return f"Score on {maps}{rules}. The 95% intervals are Student's t, {over}."


def table(standings: Standings) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows. A column that no row has a figure for is left out."""
    terms = standings.bench.terms
    if len(terms.rule_sets) > 1 and not terms.rows:
        return _models_by_rules(standings)
    rows = [_cells(line, terms) for line in standings.lines]
    header = [name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)]
    return header, [[row[name] for name in header] for row in rows]


def findings(standings: Standings) -> list[Finding]:
    """Which differences the data support, and which runs are missing from the table."""
    single = [line.label for line in standings.algos if line.runs == 1]
    found = _verdicts(standings.row_comparisons, "rows", single) + _verdicts(
        standings.model_comparisons, "models", ()
    )
    if standings.models and standings.algos:
        found.append(("A saved model is one sample of its learner, so it is not tested against a row.", []))
    if len(standings.bench.terms.rule_sets) > 1:
        found.append(("Scores by different rules are not tested against each other.", []))
    if changed := [f"{run.run}: {run.error}" for run in standings.runs if run.state == "changed"]:
        found.append(("Changed outside the benchmark, and left out of the table:", changed))
    if failed := [f"{run.algo}, seed {run.seed}: {run.error}" for run in standings.failed]:
        found.append(("Failed, and left out of the table (error.txt in a run's folder has details):", failed))
    if unfinished := sum(run.state == "unfinished" for run in standings.runs):
        found.append(
            (f"{unfinished} of {len(standings.runs)} runs are unfinished, and left out of the table.", [])
        )
    return found


def _models_by_rules(standings: Standings) -> tuple[list[str], list[list[Any]]]:
    columns = [rules_text(rules) for rules in standings.bench.terms.rule_sets]
    names = {player.label: player.name for player in standings.players}
    rows: dict[str, dict[str, str]] = {}
    for line in standings.lines:
        rows.setdefault(names[line.label], {})[line.rules] = f"{score_text(line.mean)} ({_span(line)})"
    return ["model", *columns], [[name, *map(cells.get, columns)] for name, cells in rows.items()]


def _cells(line: Line, terms: Terms) -> dict[str, Any]:
    cells = {
        "algo": line.label,
        "runs": line.runs,
        "mean": line.mean,
        "95% interval": None if np.isnan(line.low) else _span(line),
        "IQM": line.iqm,
        f"% of {terms.yardstick}": _percent(line.planner_share),
        f"% {terms.survival_name or 'to limit'}": _percent(line.survival),
        terms.pace_name or "pace": line.score_per_step if terms.pace_name else None,
        "reached target": None if line.reached_target is None else f"{line.reached_target} of {line.runs}",
        "steps to target": _whole(line.steps_to_target),
        "steps": _whole(line.steps),
        "CPU s": line.cpu_seconds,
    }
    return {name: None if value != value else value for name, value in cells.items()}


def _span(bounds: Line | Comparison) -> str:
    return " to ".join(score_text(end, bounds.high - bounds.low) for end in (bounds.low, bounds.high))


def _percent(share: float) -> float:
    return round(100 * share, 1)


def _whole(number: float) -> int | None:
    return None if np.isnan(number) else round(number)


def _verdicts(family: Sequence[Comparison], what: str, single: Sequence[str]) -> list[Finding]:
    """`single` are the rows that have one finished run."""
    tested = sorted((one for one in family if not np.isnan(one.p)), key=lambda one: one.p)
    untested = [one for one in family if np.isnan(one.p)]
    too_few = [one for one in untested if one.first in single or one.second in single]
    if family and len(too_few) == len(family):
        return [("With one seed for a row, no difference can be supported; give more --seeds.", [])]
    rule = f"p < {LEVEL}" + (f" after Holm's correction for {len(tested)} tests" if len(tested) > 1 else "")
    supported = [_sentence(one, ">") for one in tested if one.supported]
    open_questions = [_sentence(one, "vs") for one in tested if not one.supported]
    found: list[Finding] = []
    if supported:
        found.append((f"Differences between {what} that the data support ({rule}):", supported))
    if open_questions:
        lead = "Not supported" if supported else f"The data support no difference between {what} ({rule})"
        found.append((f"{lead}, which does not show that they are equal:", open_questions))
    for reason, pairs in [
        ("a row has one finished run", too_few),
        (
            "the difference never varied, so its error is unknown",
            [one for one in untested if one not in too_few],
        ),
    ]:
        if pairs:
            found.append((f"Not tested, as {reason}:", [f"{one.first} vs {one.second}" for one in pairs]))
    return [(sentence, _shortened(items)) for sentence, items in found]


def _sentence(one: Comparison, relation: str) -> str:
    p = "p < 0.001" if one.p_holm < 0.001 else f"p = {one.p_holm:.3f}"
    size = f"+{score_text(one.difference)} (95% interval {_span(one)}; {one.test}, {p})"
    return f"{one.first} {relation} {one.second}: {size}"


def _shortened(items: list[str]) -> list[str]:
    rest = len(items) - _LISTED
    return items[:_LISTED] + [f"and {rest} more, in comparisons.csv"] * (rest > 0)
