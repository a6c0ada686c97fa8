"""The pictures of the runs' best models: how they play on `dev` maps, why they die, and what is in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ai.errors import RunError
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.policies.tree import Tree
from ai.tasks.base import Task
from ai.views.influence import typical_inputs
from ai.views.report.graphs import GraphPicture
from ai.views.report.pictures import Picture
from ai.views.report.plots import Dataset, Plot
from ai.views.report.sheets import Sheet
from ai.views.report.sources import RunGroup
from ai.views.report.trees import TreePicture
from ai.views.report.weights import WeightMap
from ai.views.stage import Tally
from ai.views.stages import stage_of
from crossy import InputError

_POINTS = 200  # at most, in a curve
_LAST_CHANCES = 6  # for each model
_SHEET_KEY = (
    "Red is the action played, and green one that escapes; a ring is wait. "
    "White marks show which way a lane moves."
)


def behaviour_plots(groups: Sequence[RunGroup]) -> Iterator[Picture]:
    played = [
        (group, np.concatenate([one.episodes for one in group.evaluations.values()]))
        for group in groups
        if group.evaluations
    ]
    if not played:
        return
    first = next(iter(played[0][0].evaluations.values()))
    stage = stage_of(first.task)
    basis = f"Each model, or each run's best, plays {len(first.episodes):,} dev maps."
    for name, field, unit, reading in (
        ("scores", "score", stage.score_name, "Higher and further right is better."),
        ("lengths", "steps", "step", "Where it falls steeply, many episodes end."),
    ):
        curves = [
            Dataset(group.label, group.number, *reaching(episodes[field])) for group, episodes in played
        ]
        title = f"Share of maps that reach each {unit}"
        yield Plot(name, title, f"{reading} {basis}", unit, "% of maps", curves, "steps")
    bars = defaultdict(list)
    for group, episodes in played:
        for tally in _tallies(group.best.task, episodes):
            if tally.counts.any():
                shares = 100 * tally.counts / tally.counts.sum()
                bars[tally[:3]].append(Dataset(group.label, group.number, np.array(tally.labels), shares))
    for (name, title, of), datasets in bars.items():
        yield Plot(name, title, basis, "", f"% of {of}", datasets, "bars")


def reaching(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels, and the percentage of `values` that are at least as high as each."""
    ordered = np.sort(values).astype(float)
    picked = ordered[np.linspace(0, len(ordered) - 1, _POINTS).round().astype(int)]
    levels = np.unique(np.r_[min(ordered[0], 0), picked])
    return levels, 100 * (1 - np.searchsorted(ordered, levels) / len(ordered))


def last_chance_sheets(groups: Sequence[RunGroup]) -> Iterator[Picture]:
    for group in groups:
        name, _, task = group.best
        if name in group.evaluations:
            summary, stills = stage_of(task).last_chances(group.evaluations[name], _LAST_CHANCES)
            if stills:
                yield Sheet(
                    f"last-chances {group.label}", f"Last chances: {name}", f"{summary} {_SHEET_KEY}", stills
                )


def policy_pictures(groups: Sequence[RunGroup]) -> Iterator[Picture]:
    for label, model, task in (group.best for group in groups):
        actions = [name if name.isalpha() else f"action {name}" for name in task.action_names]
        policy, names, spot = model.policy, (model.interface.inputs, actions), stage_of(task).spot
        if isinstance(policy, Tree):
            yield TreePicture.of(label, policy, *names)
        if not (isinstance(policy, Graph | Network) and policy.inputs):
            continue
        try:
            seen = typical_inputs(policy, task)
        except (InputError, RunError):  # its evaluation fails too, and the report gives that reason
            continue
        if isinstance(policy, Graph):
            yield GraphPicture.of(label, policy, seen, *names)
            direct = " These are the graph's links that run straight from an input to an action."
            yield WeightMap.of(label, policy.parts()[0], seen, *names, spot, direct)
        else:
            yield WeightMap.of(label, policy, seen, *names, spot)


def _tallies(task: Task, episodes: np.ndarray) -> list[Tally]:
    ends = task.end_counts(episodes)
    return [
        Tally("actions", "Actions", "steps", task.action_names, episodes["actions"].sum(axis=0)),
        Tally("ends", "How episodes end", "episodes", list(ends), np.array(list(ends.values()))),
        *stage_of(task).tallies(episodes),
    ]
