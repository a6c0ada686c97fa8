"""The HTML. Every piece of text passes through `_text`, and the page allows no script and no request."""

import base64
import html
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from ai.experiments.benchmark import wording
from ai.experiments.benchmark.standings import Standings
from ai.views.report import drawing
from ai.views.report.plots import Plot, Section, printable
from ai.views.report.sources import Group, Run, Sources
from ai.wording import rules_note, setting_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_RUN_HEADER = (
    "run",
    "learner",
    "seed",
    "state",
    "steps",
    "seconds",
    "best_eval",
    "test_score",
    "95% interval",
)
_BANDS = "A line is the mean over seeds, and its band runs from the lowest seed to the highest."
_OWN_TO_A_RUN = ("format", "name")


def page(sources: Sources, sections: Sequence[Section]) -> str:
    parts = [(f"Benchmark {one.bench.path.name}", _benchmark(one)) for one in sources.benchmarks]
    trained = [group for group in sources.groups if group.runs]
    runs = [("Runs", _runs(sources))] if trained else []
    runs += [("Models", _models(sources))] if len(trained) < len(sources.groups) else []
    plots = [(section.title, _plots(section.plots)) for section in sections]
    parts += plots + runs if sources.benchmarks else runs + plots
    parts += [("Settings", _settings(trained))] if trained else []
    numbered = list(enumerate(parts, 1))
    links = "".join(f'<a href="#part{number}">{_text(title)}</a>' for number, (title, _) in numbered)
    body = "\n".join(
        f'<section id="part{number}"><h2>{_text(title)}</h2>\n{content}</section>'
        for number, (title, content) in numbered
    )
    subject = _text(_subject(sources))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>Crossy report: {subject}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body>
<header><div><h1>Crossy report</h1><p>{subject}</p><nav>{links}</nav></div></header>
<main>
{body}
</main>
</body>
</html>
"""


def _subject(sources: Sources) -> str:
    count = sum(len(group.runs) for group in sources.groups)
    what = {0: "Saved models", 1: "1 run"}.get(count, f"{count:,} runs")
    envs = [group.env for group in sources.groups] + [one.bench.terms.env for one in sources.benchmarks]
    return f"{what} on {', '.join(dict.fromkeys(envs))}"


def _benchmark(standings: Standings) -> str:
    findings = "".join(
        f'<p class="finding">{_text(sentence)}</p>{_list(items)}'
        for sentence, items in wording.findings(standings)
    )
    table = _note(wording.caption(standings)) + _table(*wording.table(standings))
    return f'<div class="card">{table}{findings}</div>'


def _runs(sources: Sources) -> str:
    runs = [(group, run, _summary(run)) for group in sources.groups for run in group.runs]
    notes = [
        f"{group.label}, seed {run.facts['seed']}, failed: {summary['error']}"
        for group, run, summary in runs
        if "error" in summary
    ]
    for group, _, summary in runs:
        notes += [group.label + rules_note(summary["rules"])] if summary.get("rules") else []
    table = _table(_RUN_HEADER, [_run_row(*one) for one in runs])
    note = _note(
        "best_eval is the highest validation mean, so a selected maximum. The interval is over test maps."
    )
    return f'<div class="card">{note}{table}{_list(dict.fromkeys(notes + sources.notes))}</div>'


def _models(sources: Sources) -> str:
    rows, notes = [], []
    for group in sources.groups:
        if group.model is None:
            continue
        played: list[Any] = [None] * 3
        for game in group.games:
            played = [len(game.episodes), game.mean, _interval(game.ci95)]
        rows.append([group.label, group.model.policy.kind, group.model.about.get("algo"), *played])
        if rules := group.model.interface.rule_changes:
            notes.append(group.label + rules_note(rules))
    if not any(group.runs for group in sources.groups):  # or they stand under the runs
        notes += sources.notes
    table = _table(("model", "kind", "made by", "dev maps", "mean", "95% interval"), rows)
    return f'<div class="card">{table}{_list(notes)}</div>'


def _interval(bounds: Sequence[float] | None) -> str | None:
    return " to ".join(map(_cell, bounds)) if bounds else None


def _summary(run: Run) -> dict[str, Any]:
    return {} if run.facts["state"] == "damaged" else run.folder.summary() or {}


def _run_row(group: Group, run: Run, summary: dict[str, Any]) -> list[Any]:
    facts, bounds = run.facts, summary.get("test_ci95")
    spent = [int(run.metrics["steps"][-1]), run.metrics["seconds"][-1]] if run.metrics else [None, None]
    scores = [facts["best_eval"], facts["test_score"], _interval(bounds)]
    return [group.label, facts["algo"], str(facts["seed"]), facts["state"], *spent, *scores]


def _plots(plots: Sequence[Plot]) -> str:
    banded = any(one.low is not None for plot in plots if plot.kind == "lines" for one in plot.series)
    return _note(_BANDS * banded) + '<div class="plots">' + "\n".join(map(_figure, plots)) + "</div>"


def _figure(plot: Plot) -> str:
    keys = "".join(
        f'<li><i class="key" style="background:{drawing.colour(one.number)}"></i>{_text(one.label)}</li>'
        for one in (plot.series if plot.kind != "stack" else ())
    )
    picture = base64.b64encode(drawing.svg(plot)).decode()
    return (
        f'<figure class="card"><figcaption><h3>{_text(plot.title)}</h3>{_note(plot.note)}</figcaption>'
        f'<img alt="{_text(plot.title)}" src="data:image/svg+xml;base64,{picture}">'
        f'<ul class="legend">{keys}</ul></figure>'
    )


def _settings(groups: Sequence[Group]) -> str:
    """Those that differ from one group to another, and then those that all share."""
    columns = [
        {
            key: setting_text(value)
            for key, value in group.runs[0].settings.items()
            if key not in _OWN_TO_A_RUN
        }
        | {"seed": ",".join(str(run.settings.get("seed")) for run in group.runs)}
        for group in groups
    ]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    shared = _table(["setting", "value"], [row[:2] for row in rows if len(set(row[1:])) == 1])
    if not differing:
        return f'<div class="card text">{shared}</div>'
    return (
        f'<div class="card text">{_table(["setting", *(group.label for group in groups)], differing)}</div>'
        f'<details class="card text"><summary>Settings that all share</summary>{shared}</details>'
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    head = "".join(f"<th>{_text(name)}</th>" for name in header)
    body = "\n".join(
        "<tr>" + "".join(f"<td>{_text(_cell(value))}</td>" for value in row) + "</tr>" for row in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else "–" if np.isnan(value) else f"{value:,.1f}"
    return "–" if value is None else str(value)


def _list(items: Iterable[str]) -> str:
    entries = "".join(f"<li>{_text(item)}</li>" for item in items)
    return entries and f"<ul>{entries}</ul>"


def _note(text: str) -> str:
    return text and f'<p class="note">{_text(text)}</p>'


def _text(text: object) -> str:
    return html.escape(printable(text))
