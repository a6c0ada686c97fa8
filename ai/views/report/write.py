"""From the names of runs and benchmarks to the report's files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ai.storage.files import output_file, output_folder, replacing, write_csv, write_text
from ai.storage.registry import LOGDIR
from ai.training.banks import bank
from ai.views.report.curves import learner_plots, learning_plots
from ai.views.report.histograms import behaviour_plots
from ai.views.report.plots import CSV_HEADER, Plot, Section, file_stem, printable
from ai.views.report.sources import Group, Sources
from crossy.errors import InputError, require

log = logging.getLogger("crossy")
_PARTS = {"Learning": learning_plots, "Behaviour": behaviour_plots, "Inside the learners": learner_plots}


def report(
    *runs: str | Path,
    out: str | Path | None = None,
    figures: str | Path | None = None,
    maps: int | None = None,
    env: str | None = None,
    logdir: str | Path = LOGDIR,
) -> Path:
    """Write one HTML file on runs, benchmarks and models, and return its path.

    By default it is `report.html` in the folder of a single run or benchmark, and otherwise here.
    The folder `figures` gets each plot as PNG, PDF and CSV. The histograms are of `maps` dev maps for each
    run, and leave out an environment that names code unless it is named again as `env`.
    """
    require("matplotlib", "view")
    from ai.views.report.page import page

    if not runs:
        raise InputError("there is nothing to report on; name a run or a benchmark, such as ppo/latest")
    if maps is not None:
        bank("dev", maps)
    sources = Sources.read(runs, logdir)
    path = output_file(out or (sources.paths[0] if len(sources.paths) == 1 else Path()) / "report.html")
    folder = None if figures is None else output_folder(figures)
    if env is not None and sources.groups and all(group.env != env for group in sources.groups):
        raise InputError(f"no run was trained on {env}; --env only repeats a run's own environment")
    sources.play(maps, env)
    sections = sections_of(sources.groups)
    write_text(path, page(sources, sections))
    if folder is not None:
        _write_figures(folder, [plot for section in sections for plot in section.plots])
    for note in sources.notes:
        log.info("%s", printable(note))
    return path


def sections_of(groups: Sequence[Group]) -> list[Section]:
    """Scores of different environments do not compare, so each has its own plots."""
    envs, sections = dict.fromkeys(group.env for group in groups), []
    for env in envs:
        for title, make in _PARTS.items():
            if plots := [plot for plot in make([one for one in groups if one.env == env]) if plot.series]:
                sections.append(Section(title if len(envs) == 1 else f"{title}: {env}", plots))
    return sections


def _write_figures(folder: Path, plots: Sequence[Plot]) -> None:
    from ai.views.report.drawing import pictures

    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for plot in plots:
        stem = file_stem(plot.name, taken)
        write_csv(folder / f"{stem}.csv", CSV_HEADER, plot.rows())
        for suffix, picture in pictures(plot).items():
            with replacing(folder / f"{stem}.{suffix}") as file:
                file.write(picture)
