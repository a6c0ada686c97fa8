"""The fixed players and the saved models, played once on the benchmark's test maps."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ai.experiments.benchmark.folder import BenchFolder
from ai.experiments.benchmark.plan import under_rules
from ai.parallel.pool import Pool
from ai.storage.archive import read_archive, write_archive
from ai.tasks.kinds import task_kind
from ai.training.banks import bank
from ai.training.evaluation import Evaluation, prepare
from ai.wording import setting_text

log = logging.getLogger("crossy")
_FILE, _MAX_BYTES = "players.npz", 2 << 30


class Played(NamedTuple):
    name: str
    label: str  # the name, and the rules if the benchmark has several
    rules: dict[str, Any]
    compared: bool  # named in --compare, and not only there for scale
    scores: np.ndarray  # (maps,)
    survival: float
    score_per_step: float


def read_players(bench: BenchFolder) -> list[Played]:
    """Nothing until all have played."""
    path = bench.path / _FILE
    return (
        [Played(**one) for one in read_archive(path, "scores", _MAX_BYTES)["players"]]
        if path.exists()
        else []
    )


def play_players(bench: BenchFolder, pool: Pool) -> None:
    """Play the saved models, and the fixed players by each set of rules that a row has."""
    if (bench.path / _FILE).exists():
        return
    terms = bench.terms
    log.info("Playing the %s on %d test maps", "models" if bench.models else "fixed players", terms.maps)
    players = [_play(bench, name, model, terms.rules, pool) for name, model in bench.models.items()]
    rule_sets = {_rules_text(rules): rules for rules in (terms.rules, *(row.rules for row in terms.rows))}
    for text, rules in rule_sets.items():
        for name in task_kind(terms.env).fixed_players:
            if name not in bench.models or rules != terms.rules:
                label = name if len(rule_sets) == 1 else f"{name} ({text})"
                players.append(_play(bench, name, name, rules, pool)._replace(label=label, compared=False))
    write_archive(bench.path / _FILE, "scores", {"players": [one._asdict() for one in players]})


def _play(bench: BenchFolder, name: str, source: str | Path, rules: dict[str, Any], pool: Pool) -> Played:
    model, task = prepare(source, bench.terms.env, under_rules(rules, bench.terms.env))
    test = Evaluation(task.play([model.policy], bank("test", bench.terms.maps), pool)[0], task, "test")
    return Played(name, name, rules, True, test.scores.copy(), test.survival, test.score_per_step)


def _rules_text(rules: dict[str, Any]) -> str:
    return " ".join(f"game.{name}={setting_text(value)}" for name, value in rules.items()) or "default rules"
