"""From a request to the rows of the table, each with settings that have been checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from ai.experiments.benchmark.request import Request, as_text, refuse_repeats
from ai.learners import LEARNERS
from ai.plugins import names_code
from ai.tasks.kinds import task_kind
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training.config import Config, resolve
from ai.training.evaluation import prepare
from ai.training.layers import Flat, flatten, merge, read_config, section
from ai.training.loop import Training
from ai.training.settings import SECTIONS, EvalSettings, RunSettings
from ai.training.starts import configure_new
from crossy import InputError
from crossy.errors import unknown

DEFAULT_ALGOS = ("neat", "cmaes", "ppo")
DEFAULT_SEEDS = (0, 1, 2, 3, 4)
MAX_ROWS, MAX_RUNS = 100, 5000
_TRAINER_SETTINGS = (
    *RunSettings.model_fields,
    *(f"{name}.{field}" for name, schema in SECTIONS.items() for field in schema.model_fields),
)


@dataclass(frozen=True)
class Row:
    label: str
    config: Config
    init: Model | None

    def seeded(self, seed: int) -> Config:
        run = self.config.run.model_copy(update={"seed": seed, "name": self.label[:200]})
        return replace(self.config, run=run)


@dataclass(frozen=True)
class Plan:
    rows: list[Row]
    seeds: list[int]
    models: list[Model]
    env: str
    rules: Flat  # that the saved models play by, as changes to the default ones
    maps: int


@dataclass(frozen=True)
class _Entrant:
    """A learner with its config file, before any setting is varied."""

    label: str
    algo: Any
    own: Flat  # from its labelled file
    scopes: tuple[str, ...]  # the prefixes that reach it alone
    settings: tuple[str, ...]

    @classmethod
    def of(cls, algo: Any, own: Flat, label: str = "") -> "_Entrant":
        plain, name = resolve({"algo": algo}), as_text(algo)
        scopes = (name, name.rpartition(":")[2], plain.label, label or name)
        return cls(label or name, algo, own, scopes, (*plain.learner, *_TRAINER_SETTINGS))

    def takes(self, key: str) -> str | None:
        """The setting that `key` means here; None if it is for others."""
        if key in self.settings:
            return key
        return next((key[len(scope) + 1 :] for scope in self.scopes if key.startswith(f"{scope}.")), None)

    def share(self, layer: Mapping[str, Any]) -> Flat:
        """What reaches it of `layer`. `neat.pop` wins over `pop`."""
        keys = sorted(layer, key=lambda key: key not in self.settings)
        return {name: layer[key] for key in keys if (name := self.takes(key))}


def make_plan(request: Request, logdir: str | Path) -> Plan:
    """Check everything, and create nothing."""
    shared = _read(request.shared, request)
    models = [load(model, logdir) for model in request.compare]
    if models and not (request.algos or request.labelled):
        return _plan_without_training(request, merge(shared, request.settings), models)
    entrants = _entrants(request, shared)
    for key in [*request.settings, *request.vary, *(key for key in shared if not _names_learner(key))]:
        _check_reaches(key, entrants)
    seeds = request.seeds or list(DEFAULT_SEEDS)
    variants = (one for entrant in entrants for one in _variants(entrant, request, shared))
    layered = list(islice(variants, MAX_ROWS + 1))
    if len(layered) > MAX_ROWS or len(layered) * len(seeds) > MAX_RUNS:
        raise InputError(
            f"a benchmark holds at most {MAX_ROWS} rows and {MAX_RUNS:,} runs; vary less, or give fewer seeds"
        )
    refuse_repeats("the table", [*(label for label, _ in layered), *request.record.compare])
    rows = [_checked_row(label, layers, logdir) for label, layers in layered]
    first = rows[0].config
    if len({(row.config.run.env, row.config.eval.test_maps) for row in rows}) > 1:
        raise InputError("all rows are tested on the same maps; give them one --env and one --eval-seeds")
    return _fitted(Plan(rows, seeds, models, first.run.env, first.rule_changes, first.eval.test_maps))


def under_rules(rules: Mapping[str, Any], env: str) -> Flat:
    """The settings that make a model play by exactly `rules`, whichever it was trained on."""
    return flatten({"game": {"preset": "default", **rules}}) if "game" in task_kind(env).sections else {}


def _read(source: Any, request: Request) -> Flat:
    """A config's settings. Its seed and name are one run's, and the benchmark gives each run its own."""
    flat = read_config(source, {"algo": None} | request.settings | request.vary)
    if names_code(flat.get("algo")) and flat["algo"] not in request.typed:
        raise InputError(
            f"{source} names code, which no file may run; if you trust it, add --algos {flat['algo']}"
        )
    return {key: value for key, value in flat.items() if key not in ("seed", "name")}


def _entrants(request: Request, shared: Flat) -> list[_Entrant]:
    algos = request.algos or ([shared["algo"]] if "algo" in shared else [])
    from_files = []
    for label, source in request.labelled.items():
        own = _read(source, request)
        learners = [request.typed.get(as_text(own["algo"]), own["algo"])] if "algo" in own else algos
        if not learners:
            raise InputError(f'the config {label} names no learner; give it an "algo", or add --algos')
        for algo in learners:
            name = label if len(learners) == 1 else f"{as_text(algo)} {label}"
            from_files.append(_Entrant.of(algo, own, name))
        for key in own:
            if not _names_learner(key):
                _check_reaches(key, from_files[-len(learners) :])
    covered = [entrant.algo for entrant in from_files]
    others = [algo for algo in algos or (() if from_files else DEFAULT_ALGOS) if algo not in covered]
    return [_Entrant.of(algo, {}) for algo in others] + from_files


def _names_learner(key: str) -> bool:
    """A file may hold sections for learners that are not in this benchmark."""
    return "." in key and key.partition(".")[0] in LEARNERS


def _check_reaches(key: str, entrants: Sequence[_Entrant]) -> None:
    if any(entrant.takes(key) for entrant in entrants):
        return
    if _names_learner(key):
        raise InputError(f"{key} reaches no row; add {key.partition('.')[0]} to --algos, or leave it out")
    raise unknown("setting", key, dict.fromkeys(name for entrant in entrants for name in entrant.settings))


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


def _checked_row(label: str, layers: list[Flat], logdir: str | Path) -> Row:
    try:
        row = Row(label, *configure_new(layers, logdir))
        Training(row.config, init=row.init)  # checks memory, and compiles before any worker starts
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    return row


def _plan_without_training(request: Request, flat: Flat, models: list[Model]) -> Plan:
    """The first model's environment and rules hold for all, unless settings change them."""
    unused = [key for key in flat if key not in ("env", "eval.test_maps") and not key.startswith("game.")]
    if unused := unused + ["--vary"] * bool(request.vary) + ["--seeds"] * bool(request.seeds):
        raise InputError(
            f"{unused[0]} is for training, and --compare trains nothing; drop it, or add --algos"
        )
    maps = EvalSettings.parse(section(flat, "eval"), prefix="eval.").test_maps
    trained = next((model for model in models if "steps" in model.about), models[0])
    interface = prepare(trained, flat.get("env"), {"game": section(flat, "game")})[1].interface
    rules = interface.rule_changes
    return _fitted(Plan([], [], models, interface.env, rules, maps))


def _fitted(plan: Plan) -> Plan:
    for model in plan.models:
        prepare(model, plan.env, under_rules(plan.rules, plan.env))
    return plan
