"""The HTML. Every piece of text passes through `_text`, and the page allows no script and no request."""

import base64
import html
import io
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ai.experiments.benchmark import wording
from ai.experiments.benchmark.standings import Standings
from ai.views.report.clips import Clip
from ai.views.report.pictures import Picture
from ai.views.report.sheets import Sheet
from ai.views.report.sources import LoggedRun, RunGroup, Sources
from ai.wording import printable, rules_note, score_text, setting_text

_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_PIXELS_AN_INCH = 57, 110  # of an intricate picture: the least at which it can be read, and the most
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
_OWN_TO_A_RUN = ("format", "name")


class Section(NamedTuple):
    title: str
    pictures: list[Picture]
    standings: Standings | None = None  # whose table follows the pictures
    after_play: Callable[[], Iterable[Picture]] = tuple  # makes those that need the evaluations


def page(sources: Sources, clips: Sequence[Clip], sections: Sequence[Section]) -> str:
    trained = [group for group in sources.groups if group.runs]
    named = [group for group in sources.groups if group.model and not group.compared_in]
    tables = [("Runs", _runs(sources))] if trained else []
    tables += [("Models", _models(named))] if named else []
    pictures = [(section.title, _section(section)) for section in sections]
    parts = [("Clips", _clips(clips))] if clips else []
    parts += pictures + tables if sources.benchmarks else tables + pictures
    parts += [("Settings", _settings(trained))] if trained else []
    parts += [("Left out", f'<div class="card">{_list(sources.notes)}</div>')] if sources.notes else []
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
    return f'<div class="card">{note}{table}{_list(dict.fromkeys(notes))}</div>'


def _models(groups: Sequence[RunGroup]) -> str:
    rows, notes = [], []
    for group in groups:
        assert group.model is not None
        played: list[Any] = [None] * 3
        for evaluation in group.evaluations.values():
            played = [len(evaluation.episodes), evaluation.mean, _interval(evaluation.ci95)]
            notes += [group.label + rules_note(evaluation.rules)] if evaluation.rules else []
        rows.append([group.label, group.model.policy.kind, group.model.about.get("algo"), *played])
    table = _table(("model", "kind", "made by", "dev maps", "mean", "95% interval"), rows)
    return f'<div class="card">{table}{_list(notes)}</div>'


def _interval(bounds: Sequence[float | None] | None) -> str | None:
    low, high = np.array(bounds or (None, None), float)
    return None if np.isnan(low) else f"{score_text(low, high - low)} to {score_text(high, high - low)}"


def _summary(run: LoggedRun) -> dict[str, Any]:
    return {} if run.facts["state"] == "damaged" else run.folder.summary() or {}


def _run_row(group: RunGroup, run: LoggedRun, summary: dict[str, Any]) -> list[Any]:
    facts, bounds = run.facts, summary.get("test_ci95")
    spent = [int(run.metrics["steps"][-1]), run.metrics["seconds"][-1]] if run.metrics else [None, None]
    scores = [facts["best_eval"], facts["test_score"], _interval(bounds)]
    return [group.label, facts["algo"], str(facts["seed"]), facts["state"], *spent, *scores]


def _clips(clips: Sequence[Clip]) -> str:
    cards = "\n".join(
        f'<figure class="card{" race" * clip.is_race}">'
        f'<video autoplay loop muted playsinline src="{_inline(clip.video, "video/mp4")}"></video>'
        f"<figcaption><h3>{_text(clip.title)}</h3>{_note(clip.caption)}</figcaption></figure>"
        for clip in clips
    )
    return f'<div class="clips">{cards}</div>'


def _section(section: Section) -> str:
    figures = "\n".join(map(_figure, section.pictures))
    if section.standings:
        return figures + _benchmark(section.standings)
    return f'<div class="pictures">{figures}</div>'


def _figure(picture: Picture) -> str:
    caption = f"<figcaption><h3>{_text(picture.title)}</h3>{_note(picture.note)}</figcaption>"
    if isinstance(picture, Sheet):  # as separate pictures, which a narrow page can rearrange
        stills = "".join(
            f'<div><img alt="" src="{_inline(_png(still.image), "image/png")}">{_note(still.caption)}</div>'
            for still in picture.stills
        )
        return f'<figure class="card wide">{caption}<div class="stills">{stills}</div></figure>'
    svg, inches = picture.svg()
    least, most = (round(inches * pixels) for pixels in _PIXELS_AN_INCH)
    size = f"min-width:{least * picture.is_intricate}px;max-width:{most}px"
    keys = "".join(
        f'<li><i class="key" style="background:{colour}"></i>{_text(label)}</li>'
        for label, colour in picture.legend
    )
    return (
        f'<figure class="card{" wide" * (inches > 6.5)}">{caption}<div class="scrolls">'
        f'<img alt="{_text(picture.title)}" style="{size}" src="{_inline(svg, "image/svg+xml")}"></div>'
        f'<ul class="legend">{keys}</ul></figure>'
    )


def _png(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).quantize(method=Image.Quantize.FASTOCTREE).save(file, "png")
    return file.getvalue()


def _inline(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _settings(groups: Sequence[RunGroup]) -> str:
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
        return f"{value:,}" if isinstance(value, int) else "–" if np.isnan(value) else score_text(value)
    return "–" if value is None else str(value)


def _list(items: Iterable[str]) -> str:
    entries = "".join(f"<li>{_text(item)}</li>" for item in items)
    return entries and f"<ul>{entries}</ul>"


def _note(text: str) -> str:
    return text and f'<p class="note">{_text(text)}</p>'


def _text(text: object) -> str:
    return html.escape(printable(text))
