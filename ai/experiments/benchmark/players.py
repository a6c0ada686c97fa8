"""The compared models and the fixed players, each played once by each of the benchmark's sets of rules."""

import logging
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ai.experiments.benchmark.folder import BenchFolder, rules_text
from ai.parallel.pool import Pool
from ai.storage.archive import read_archive, write_archive
from ai.tasks.loading import FIXED_PLAYERS
from ai.training.banks import bank
from ai.training.evaluation import play_once, prepare_alike
from ai.training.layers import Flat
from crossy import InputError

log = logging.getLogger("crossy")
_FILE, _MAX_BYTES = "players.npz", 2 << 30


class PlayerScores(NamedTuple):
    name: str
    label: str  # the name, and the rules if the benchmark has several sets of them
    rules: Flat
    compared: bool  # named in --compare, and not only there for scale
    scores: np.ndarray  # (maps,)
    survival: float
    score_per_step: float


def read_players(bench: BenchFolder) -> list[PlayerScores]:
    """Those that have played so far."""
    path = bench.path / _FILE
    stored = read_archive(path, "scores", _MAX_BYTES)["players"] if path.exists() else []
    return [PlayerScores(**one) for one in stored]


def play_compared(bench: BenchFolder, agents: Mapping[str, Any], settings: Flat, pool: Pool) -> None:
    """A user's agent has no copy in the folder, so it must be among those given, until it has played."""
    for name, stored in bench.models.items():
        if isinstance(stored, Path) or name in (*FIXED_PLAYERS, *agents):
            _play(bench, name, agents.get(name, stored), settings, pool)
        elif _rules_left(bench, name):
            raise InputError(f"{name} is yet to play, and the benchmark has no copy of it; repeat --compare")


def play_fixed(bench: BenchFolder, settings: Flat, pool: Pool) -> None:
    for name in bench.terms.fixed_players:
        if name in FIXED_PLAYERS:  # and so no file can name code here
            _play(bench, name, name, settings, pool)


def _rules_left(bench: BenchFolder, name: str) -> list[Flat]:
    done = [player.rules for player in read_players(bench) if player.name == name]
    return [rules for rules in bench.terms.rule_sets if rules not in done]


def _play(bench: BenchFolder, name: str, player: Any, settings: Flat, pool: Pool) -> None:
    terms = bench.terms
    for rules in _rules_left(bench, name):
        label = name if len(terms.rule_sets) == 1 else f"{name} ({rules_text(rules)})"
        log.info("Playing %s on %d %s maps", label, terms.maps, terms.bank)
        [(model, task)] = prepare_alike([player], terms.env, settings | rules)
        with closing(task):
            test = play_once(task, model.policy, bank(terms.bank, terms.maps), pool, terms.bank)
        compared = name in terms.request.compare
        new = PlayerScores(name, label, rules, compared, test.map_scores, test.survival, test.score_per_step)
        players = [one._asdict() for one in (*read_players(bench), new)]
        write_archive(bench.path / _FILE, "scores", {"players": players})
