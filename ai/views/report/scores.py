"""A benchmark's first figure: each final score as a point, with the mean and its interval."""

from collections.abc import Sequence

from ai.experiments.benchmark.standings import Standings
from ai.views.report.pictures import Picture
from ai.views.report.plots import Estimate, PointPlot
from ai.views.report.sources import RunGroup


def final_scores(standings: Standings, groups: Sequence[RunGroup]) -> list[Picture]:
    numbers = {group.label: group.number for group in groups}
    finished = [run for run in standings.runs if run.state == "finished"]
    rows = [line for line in standings.algos if line.runs]
    estimates = [
        Estimate(
            line.label,
            numbers.get(line.label, index),
            [run.test_score for run in finished if run.algo == line.label],
            line.mean,
            line.low,
            line.high,
        )
        for index, line in enumerate(rows + standings.models)
    ]
    over = ["over runs"] * bool(rows) + ["for a saved model, over maps" if rows else "over maps"] * bool(
        standings.models
    )
    note = "A dot is one run's score. " * bool(rows)
    note += f"A diamond is the mean, and its bar the mean's 95% interval (Student's t, {'; '.join(over)})."
    return (
        [PointPlot("final-scores", "Final scores", note, f"{standings.bench.terms.bank} score", estimates)]
        if estimates
        else []
    )
