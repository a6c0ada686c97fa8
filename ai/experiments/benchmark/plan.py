"""From a request to the rows of the table, each with settings that have been checked."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from ai.experiments.benchmark.folder import MAX_ROWS, TERMS, BenchFolder, RowTerms, Terms, rules_text
from ai.experiments.benchmark.request import Request, as_text, is_for_task, learner_name, refuse_repeats
from ai.experiments.changes import is_score_neutral
from ai.experiments.in_memory import check_trainable
from ai.learners import LEARNERS
from ai.storage.files import to_json, write_json
from ai.storage.migrations import FORMAT
from ai.tasks.base import Task
from ai.tasks.loading import FIXED_PLAYERS, load
from ai.tasks.model import Model
from ai.training.config import Config, resolve
from ai.training.evaluation import prepare, prepare_alike
from ai.training.layers import Flat, merge, named_code, refuse_named_code, section
from ai.training.settings import RUN_FIELDS, TRAINER_NAMES, EvalSettings, unknown_setting
from ai.training.starts import configure_new, read_layers
from crossy import InputError
from crossy.schema import as_list

DEFAULT_ALGOS = ("neat", "cmaes", "ppo")
DEFAULT_SEEDS = (0, 1, 2, 3, 4)
MAX_RUNS = 5000


@dataclass(frozen=True)
class BenchmarkPlan:
    terms: Terms
    inits: list[Model | None]  # for each row
    compared: list[Model]

    def store(self, folder: Path) -> BenchFolder:
        bench = BenchFolder(folder, self.terms)
        for index, init in enumerate(self.inits):
            bench.row_folder(index).path.mkdir()
            if init is not None:
                init.save(bench.row_folder(index).init_file)
        for index, model in enumerate(self.compared):
            if self.terms.request.compare[index] not in FIXED_PLAYERS:
                with suppress(InputError):  # a user's agent cannot be stored
                    model.save(bench.model_copy(index))
        write_json(folder / TERMS, {"format": FORMAT} | self.terms.model_dump(mode="json"))
        return BenchFolder.read(folder)


@dataclass(frozen=True)
class _Entrant:
    """A learner with its config file, before any setting is varied."""

    label: str
    algo: Any
    own: Flat  # from its labelled file
    scopes: tuple[str, ...]  # the prefixes that reach it alone
    learner_settings: tuple[str, ...]

    @classmethod
    def of(cls, algo: Any, own: Flat, label: str = "") -> "_Entrant":
        plain, name = resolve({"algo": algo}), learner_name(algo)
        scopes = (name, name.rpartition(":")[2], plain.label, label or name)
        return cls(
            label or name, algo, own, tuple(f"{scope.lower()}." for scope in scopes), (*plain.learner,)
        )

    def takes(self, key: str) -> str | None:
        """The setting that `key` means here; None if it is for others."""
        own = {name.lower(): name for name in self.learner_settings}
        if key.lower() in own or key in RUN_FIELDS or is_for_task(key):
            return own.get(key.lower(), key)
        bare = next((key[len(scope) :] for scope in self.scopes if key.lower().startswith(scope)), None)
        return bare and own.get(bare.lower(), bare)

    def share(self, layer: Mapping[str, Any]) -> Flat:
        """What reaches it of `layer`. `neat.pop` wins over `pop`."""
        keys = sorted(layer, key=lambda key: key.lower().startswith(self.scopes))
        return {name: layer[key] for key in keys if (name := self.takes(key))}


def make_plan(request: Request, logdir: str | Path) -> BenchmarkPlan:
    """Check everything, and create nothing."""
    shared = _read(request.shared, request)
    flat = merge(shared, request.settings)
    players = zip(request.record.compare, request.compare, strict=True)
    compared = {name: load(player, logdir, inputs=flat.get("inputs")) for name, player in players}
    if compared and not (request.algos or request.labelled):
        rows, seeds = {}, []
        tasks = _tasks_without_training(request, flat, compared)
        maps = EvalSettings.parse(section(flat, "eval"), prefix="eval.").test_maps
    else:
        seeds = request.seeds or list(DEFAULT_SEEDS)
        rows = _rows(request, shared, len(seeds), logdir)
        tasks = [config.task() for config, _ in rows.values()]
        maps = next(iter(rows.values()))[0].eval.test_maps
    first, env, rules = tasks[0], tasks[0].interface.env, [_rules_of(task) for task in tasks]
    for_players = {
        key: value
        for key, value in flat.items()
        if _is_for_player(key) or (compared and is_score_neutral(type(first), key))
    }
    for key in filter(_is_for_player, flat):
        if key.partition(".")[0] not in first.fixed_players:
            raise InputError(f"the setting {key} does not apply to {env}; leave it out")
    for one in _distinct(rules):
        for _, task in prepare_alike([*compared.values(), *first.fixed_players], env, for_players | one):
            task.close()
    terms = Terms(
        env=env,
        maps=maps,
        bank="dev" if request.bank == "dev" else "test",
        rule_sets=_distinct(rules),
        player_settings={key: _storable(key, value) for key, value in for_players.items()},
        seeds=seeds,
        rows=[
            RowTerms(label=label, learner=config.run.algo, rules=own, config=config.to_json())
            for (label, (config, _)), own in zip(rows.items(), rules, strict=bool(rows))
        ],
        request=request.record,
        fixed_players=list(first.fixed_players),
        survival_name=first.survival_name,
        pace_name=first.pace_name,
    )
    return BenchmarkPlan(terms, [init for _, init in rows.values()], list(compared.values()))


def _rules_of(task: Task) -> Flat:
    """The settings that decide what its scores mean, as JSON gives them back."""
    rules = {
        key: value for key, value in task.rule_settings().items() if not is_score_neutral(type(task), key)
    }
    return json.loads(to_json(rules))


def _distinct(rule_sets: list[Flat]) -> list[Flat]:
    return [rules for index, rules in enumerate(rule_sets) if rules not in rule_sets[:index]]


def _storable(key: str, value: Any) -> Any:
    text = as_text(value)
    return list(as_list(text)) if named_code({key: text}) else text


def _is_for_player(key: str) -> bool:
    return "." in key and key.partition(".")[0] in FIXED_PLAYERS


def _read(source: Any, request: Request) -> Flat:
    """A config's settings. Its seed and name are one run's, and the benchmark gives each run its own."""
    flat = read_layers(source, {"algo": request.algos or None} | request.settings | request.vary)[0]
    learner = {"algo": flat.get("algo")}  # unlike other settings, --algos does not override it
    refuse_named_code(learner, request.named_again(learner), source)
    return {key: value for key, value in flat.items() if key not in ("seed", "name")}


def _rows(
    request: Request, shared: Flat, seeds: int, logdir: str | Path
) -> dict[str, tuple[Config, Model | None]]:
    """Each row's config and the model that it starts from, by label."""
    entrants = _entrants(request, shared)
    for key in [*request.settings, *(key for key in shared if not _names_learner(key))]:
        if not _is_for_player(key):
            _check_reaches(key, entrants)
    for key in request.vary:
        _check_reaches(key, entrants)
    variants = (one for entrant in entrants for one in _variants(entrant, request, shared))
    layered = list(islice(variants, MAX_ROWS + 1))
    if len(layered) > MAX_ROWS or len(layered) * seeds > MAX_RUNS:
        raise InputError(
            f"a benchmark holds at most {MAX_ROWS} rows and {MAX_RUNS:,} runs; vary less, or give fewer seeds"
        )
    refuse_repeats("the table", [*(label for label, _ in layered), *request.record.compare])
    rows = {}
    for label, layers in layered:
        try:
            rows[label] = configure_new(layers, logdir)
            check_trainable(*rows[label])
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
    if len({(config.run.env, config.eval.test_maps) for config, _ in rows.values()}) > 1:
        raise InputError("all rows are tested on the same maps; give them one --env and one --eval-seeds")
    return rows


def _entrants(request: Request, shared: Flat) -> list[_Entrant]:
    algos = request.algos or ([shared["algo"]] if "algo" in shared else [])
    from_files = []
    for label, source in request.labelled.items():
        own = _read(source, request)
        learners = [request.typed.get(as_text(own["algo"]), own["algo"])] if "algo" in own else algos
        if not learners:
            raise InputError(f'the config {label} names no learner; give it an "algo", or add --algos')
        for algo in learners:
            name = label if len(learners) == 1 else f"{learner_name(algo)} {label}"
            from_files.append(_Entrant.of(algo, own, as_text(name)))
        for key in own:
            if not _names_learner(key):
                _check_reaches(key, from_files[-len(learners) :])
    covered = [learner_name(entrant.algo) for entrant in from_files]
    others = [
        algo for algo in algos or (() if from_files else DEFAULT_ALGOS) if learner_name(algo) not in covered
    ]
    return [_Entrant.of(algo, {}) for algo in others] + from_files


def _names_learner(key: str) -> bool:
    """A file may hold sections for learners that are not in this benchmark."""
    return "." in key and key.partition(".")[0] in LEARNERS


def _check_reaches(key: str, entrants: Sequence[_Entrant]) -> None:
    if any(entrant.takes(key) for entrant in entrants):
        return
    if _names_learner(key):
        raise InputError(f"{key} reaches no row; add {key.partition('.')[0]} to --algos, or leave it out")
    known = [name for entrant in entrants for name in entrant.learner_settings]
    raise unknown_setting(key, dict.fromkeys([*known, *TRAINER_NAMES]))


def _variants(entrant: _Entrant, request: Request, shared: Flat) -> Iterator[tuple[str, list[Flat]]]:
    """The label and the layers of settings for each combination of the varied values that reach `entrant`."""
    keys = [key for key in request.vary if entrant.takes(key)]
    names = [str(entrant.takes(key)) for key in keys]
    refuse_repeats(f"--vary, for {entrant.label},", names)
    layers = [entrant.share(layer) for layer in (shared, entrant.own, request.settings)]
    for values in product(*(request.vary[key] for key in keys)):
        varied = dict(zip(names, values, strict=True))
        label = " ".join([entrant.label, *(f"{name}={as_text(value)}" for name, value in varied.items())])
        yield label, [*layers[:-1], layers[-1] | varied | {"algo": entrant.algo}]


def _tasks_without_training(request: Request, flat: Flat, compared: dict[str, Model]) -> list[Task]:
    """A task for each combination of the varied values."""
    allowed = ("env", "eval.test_maps")
    unused = [key for key in flat if key not in allowed and not (is_for_task(key) or _is_for_player(key))]
    unused += [f"--vary {key}" for key in request.vary if not is_for_task(key)]
    if unused := unused + ["--seeds"] * bool(request.seeds):
        raise InputError(
            f"{unused[0]} is for training, and --compare trains nothing; drop it, or add --algos"
        )
    combinations = list(islice(product(*request.vary.values()), MAX_ROWS + 1))
    if len(combinations) > MAX_ROWS:
        raise InputError(f"a benchmark holds at most {MAX_ROWS} sets of rules; vary less")
    trained = [
        model for name, model in compared.items() if model.policy.compiles and name not in FIXED_PLAYERS
    ]
    trained = trained or [min(compared.values(), key=lambda model: model.policy.fits_any_task)]
    given = {key: value for key, value in flat.items() if is_for_task(key)}
    tasks = [
        _common_task(trained, flat.get("env"), given | dict(zip(request.vary, values, strict=True)))
        for values in combinations
    ]
    refuse_repeats("--vary", (rules_text(_rules_of(task)) for task in tasks))
    return tasks


def _common_task(models: list[Model], env: Any, settings: Flat) -> Task:
    """By the rules that all were trained on, or else the default ones, and then by `settings`."""

    def task_of(model: Model, own_rules: bool) -> Task:
        with closing(prepare(model, env, settings, own_rules=own_rules)[1]) as task:
            return task

    agree = len(_distinct([_rules_of(task_of(model, True)) for model in models])) == 1
    return task_of(models[0], agree)
