"""From the names of runs and benchmarks to the report's files."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count
from numbers import Integral
from pathlib import Path
from typing import Any

from ai.errors import RunError
from ai.storage.files import output_file, output_folder, replacing, write_csv, write_text
from ai.training.banks import bank
from ai.views.report.behaviour import behaviour_plots, last_chance_sheets, policy_pictures
from ai.views.report.clips import Clip
from ai.views.report.curves import learner_plots, learning_plots
from ai.views.report.page import Section, page
from ai.views.report.pictures import Picture
from ai.views.report.scores import final_scores
from ai.views.report.sources import RunGroup, Sources
from ai.views.viewer import MAX_RACERS
from ai.wording import printable
from crossy.errors import InputError

log = logging.getLogger("crossy")
MAX_PORTRAITS = 16  # models that get a clip, last chances and pictures of their policy


def write_report(
    runs: Sequence[Any],
    out: str | Path | None,
    figures: str | Path | None,
    maps: int | None,
    env: str | None,
    settings: Mapping[str, Any],
    agents: Mapping[str, Any],
    logdir: str | Path,
) -> Path:
    if not runs:
        raise InputError("there is nothing to report on; name a run or a benchmark, such as ppo/latest")
    if strange := settings.keys() - {"inputs"}:
        raise InputError(f"a report shows runs as they were, so it cannot set {min(strange)}; only inputs")
    if maps is not None:
        if not isinstance(maps, Integral):
            raise InputError(f"maps cannot be {maps!r}; give a whole number")
        bank("dev", maps)
    sources = Sources.read(runs, logdir, agents)
    home = sources.paths[0] if len(sources.paths) == 1 else Path()
    path = output_file(out or home / "report.html", ".html", inputs=runs)
    folder = None if figures is None else output_folder(figures)
    if env is not None and sources.groups and all(group.env != env for group in sources.groups):
        raise InputError(f"no run was trained on {env}; --env only repeats a run's own environment")
    sources.enter(env, settings)
    with sources.playing(maps):  # meanwhile, all that does not need its results is drawn
        clips, sections = list(_clips(sources)), sections_of(sources)
        for picture in chain.from_iterable(section.pictures for section in sections):
            picture.svg()
    sections = with_play(sections)
    files = (
        _name_files(folder, [picture for section in sections for picture in section.pictures])
        if folder
        else []
    )
    write_text(path, page(sources, clips, sections))
    for picture, paths in files:
        _write_figure(picture, paths)
    for note in sources.notes:
        log.info("%s", printable(note))
    return path


def sections_of(sources: Sources) -> list[Section]:
    """Scores of different environments do not compare, so each has its own plots, and so has each learner."""
    sections = [
        Section(f"Benchmark {one.bench.path.name}", final_scores(one, sources.groups), one)
        for one in sources.benchmarks
    ]
    envs, portrayed = dict.fromkeys(group.env for group in sources.groups), _portrayed(sources)
    for env in envs:
        groups, learners = [group for group in sources.groups if group.env == env], defaultdict(list)
        for group in groups:
            learners[group.learner].append(group)
        own, place = [group for group in portrayed if group.env == env], f": {env}" * (len(envs) > 1)
        sections += [
            Section(f"Learning{place}", [*learning_plots(groups)]),
            Section(f"Behaviour{place}", [], after_play=partial(behaviour_plots, groups)),
            Section(f"Why it dies{place}", [], after_play=partial(last_chance_sheets, own)),
            Section(f"Policies{place}", [*policy_pictures(own)]),
            *(
                Section(f"Inside {name}{place}", [*learner_plots(some)])
                for name, some in learners.items()
                if name
            ),
        ]
    return sections


def with_play(sections: Sequence[Section]) -> list[Section]:
    """With the pictures that had to wait for the models to play, and without the sections that stay empty."""
    filled = (one._replace(pictures=[*one.pictures, *one.after_play()]) for one in sections)
    return [section for section in filled if section.pictures or section.standings]


def _portrayed(sources: Sources) -> list[RunGroup]:
    played = [group for group in sources.groups if group.entrants]
    if len(played) > MAX_PORTRAITS:
        sources.note(
            f"Only the first {MAX_PORTRAITS} models have a clip, last chances and a picture of the policy."
        )
    return played[:MAX_PORTRAITS]


def _clips(sources: Sources) -> Iterator[Clip]:
    """The race of each benchmark's compared models, and then each model that is in no race."""
    casts = defaultdict(list)
    for group in _portrayed(sources):
        casts[group.compared_in.path if group.compared_in else group.number].append(group.best)
    for entrants in sorted(casts.values(), key=lambda cast: -len(cast)):
        if len(entrants) > MAX_RACERS:
            sources.note(f"Only the first {MAX_RACERS} compared models are in the race.")
        try:
            yield Clip.of(entrants[:MAX_RACERS])
        except (InputError, RunError) as error:
            sources.note(f"There is no clip: {error}")


def _name_files(folder: Path, pictures: Sequence[Picture]) -> list[tuple[Picture, dict[str, Path]]]:
    """Names that are safe on every system, and that replace nothing but such figures."""
    folder.mkdir(parents=True, exist_ok=True)
    files, taken = [], set()
    for picture in pictures:
        plain = re.sub(r"[^a-z0-9]+", "-", picture.name.lower())[:60].strip("-")
        stem = next(one for one in chain([plain], (f"{plain}-{n}" for n in count(2))) if one not in taken)
        taken.add(stem)
        files.append(
            (
                picture,
                {kind: output_file(folder / f"{stem}.{kind}", f".{kind}") for kind in ("csv", "png", "pdf")},
            )
        )
    return files


def _write_figure(picture: Picture, paths: Mapping[str, Path]) -> None:
    write_csv(paths["csv"], *picture.table())
    for kind, content in picture.files().items():
        with replacing(paths[kind]) as file:
            file.write(content)
