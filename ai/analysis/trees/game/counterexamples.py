"""The search for counterexamples: scenes in which a leaf plays a fatal action although another survives.

It first plays training maps and notes where that happens. For the other leaves it starts from the
moment that came nearest, and swaps in rows from other moments until the observation fits the leaf.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ai.analysis.trees.game.entries import SURVIVES
from ai.analysis.trees.game.proof import ANYTHING, Leaf
from ai.analysis.trees.routing import by_leaf
from ai.policies.tree import Tree
from ai.tasks.crossy.batch import GameBatch
from ai.tasks.crossy.task import GameTask
from ai.training.banks import TRAINING_MAPS, first_training_map
from crossy import FEATURES, Action, Game, InputError, Kind, Rules
from crossy.features import ROWS_AHEAD
from crossy.game import SCENE_AHEAD, SCENE_BEHIND
from crossy.jit import kernel
from crossy.observation import EVERYTHING, SIZE, observe
from crossy.rules import DEATHS, TICKS_PER_SECOND
from crossy.state import lane_ring, pack_rules

SceneData = dict[str, Any]

_GAMES, _STEPS = 256, 600  # of play
_STRAYING = 0.25  # the share of those steps that take a random action, to meet more kinds of moment
_KEPT_EVERY = 40  # steps; these moments supply rows
_STARTS, _GENERATIONS, _VARIANTS = 3, 24, 96  # for one leaf
_SURVIVES = [FEATURES.index(name) for name in SURVIVES]
_ROWS = np.arange(-SCENE_BEHIND, SCENE_AHEAD + 1)
_RING = len(lane_ring(len(_ROWS)))
_ROW = _RING + SCENE_BEHIND  # where every moment's player stands, so that its rows start the ring


class Situations(NamedTuple):
    """Players, each with the rows of a scene around them, at tick 0."""

    players: np.ndarray
    lanes: np.ndarray

    def take(self, indices: Any) -> "Situations":
        return Situations(self.players.take(indices), self.lanes.take(indices, axis=0))


def find_scenes(
    tree: Tree, leaves: Mapping[int, Leaf], rules: Rules
) -> Iterator[tuple[int, SceneData | None]]:
    """Each of `leaves`, with a confirmed scene if one is found. `tree` reads the whole observation."""
    rng = np.random.default_rng(0)
    moments = _moments_of(_wander(tree, rules, rng), rules)
    observations = _observations(moments, rules)
    for number, leaf in leaves.items():
        starts = np.argsort(_distances(observations, leaf), kind="stable")[:_STARTS]
        climbed = (_climb(moments.take([start]), moments, leaf, rules, rng) for start in starts)
        scenes = (_scene_of(moment, rules) for moment in climbed)
        yield number, next((scene for scene in scenes if is_counterexample(scene, leaf, rules)), None)


def is_counterexample(scene: SceneData, leaf: Leaf, rules: Rules) -> bool:
    """Whether, in the game itself, the scene reaches the leaf, its action kills, and another does not."""
    try:
        game = Game(rules, 0, scene)
    except InputError:  # the player has no footing
        return False
    seen = dict(zip(FEATURES, game.observe().tolist(), strict=True))
    if not all(low <= seen[name] <= high for name, (low, high) in leaf.box.items()):
        return False
    dies = []
    for action in Action:
        game.reset(0, scene)
        dies.append(game.step(action)[2] in DEATHS)
    return dies[leaf.action] and not all(dies)


def _wander(tree: Tree, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    """Players' records from training maps: a leaf's first avoidable death, and a spread of others."""
    first = first_training_map(0)
    batch = GameBatch(GameTask.of(rules, FEATURES), _GAMES, range(first, first + TRAINING_MAPS))
    spread, doomed, doomed_views = [], [], []
    for step in range(_STEPS):
        actions, survives = tree.act(batch.observations), batch.observations[:, _SURVIVES] > 0
        avoidable = ~survives[np.arange(_GAMES), actions] & survives.any(axis=1)
        doomed.append(batch.players[avoidable])
        doomed_views.append(batch.observations[avoidable])
        if step % _KEPT_EVERY == _KEPT_EVERY - 1:
            spread.append(batch.players.copy())
        strays = avoidable | (rng.random(_GAMES) < _STRAYING)
        batch.step(np.where(strays, (rng.random(survives.shape) + survives).argmax(axis=1), actions))
    firsts = [rows[0] for rows in by_leaf(tree.root, np.concatenate(doomed_views)) if len(rows)]
    return np.concatenate([np.concatenate(doomed)[firsts], *spread], dtype=batch.players.dtype)


def _moments_of(players: np.ndarray, rules: Rules) -> Situations:
    lanes, game = lane_ring(_RING, len(players)), Game(rules)
    for own, player in zip(lanes, players, strict=True):
        game.reset(player["map"])
        game.build_to(player["row"] + SCENE_AHEAD)
        own[: len(_ROWS)] = game.lanes.take(player["row"] + _ROWS, mode="wrap")
    lanes["centre"] += (lanes["speed"] * players["tick"][:, None])[..., None]
    players["furthest"] += _ROW - players["row"]
    players["row"], players["built"], players["tick"] = _ROW, _ROW + SCENE_AHEAD, 0
    return Situations(players, lanes)


def _scene_of(moment: Situations, rules: Rules) -> SceneData:
    game = Game(rules)
    game.players, game.lanes = moment.players, moment.lanes[0]
    return game.scene()


def _distances(observations: np.ndarray, leaf: Leaf) -> np.ndarray:
    """How far each observation is from an avoidable death in this leaf; 0 if it is one."""
    fatal = SURVIVES[leaf.action]
    box = {**leaf.box, fatal: (leaf.box.get(fatal, ANYTHING)[0], 0.0)}
    values = observations[:, [FEATURES.index(name) for name in box]]
    low, high = np.array(list(box.values())).T
    gaps = np.maximum(np.maximum(low - values, values - high), 0.0)
    return (np.minimum(gaps, 1) + (gaps > 0)).sum(axis=1) + 2 * (observations[:, _SURVIVES] < 0).all(axis=1)


def _climb(
    best: Situations, donors: Situations, leaf: Leaf, rules: Rules, rng: np.random.Generator
) -> Situations:
    distance = _distances(_observations(best, rules), leaf)[0]
    for _ in range(_GENERATIONS):
        if distance == 0:
            break
        variants = _variants(best, donors, rules, rng)
        distances = _distances(_observations(variants, rules), leaf)
        if distances.min() <= distance:
            best, distance = variants.take([distances.argmin()]), distances.min()
    return best


def _variants(moment: Situations, donors: Situations, rules: Rules, rng: np.random.Generator) -> Situations:
    """Copies of one moment, each with a few changes that leave the player on their feet."""
    players, lanes = moment.take(np.zeros(_VARIANTS, int))
    others = donors.take(rng.integers(len(donors.players), size=_VARIANTS))
    in_sight = SCENE_BEHIND + ROWS_AHEAD + 1
    swapped, shifted = rng.random((2, _VARIANTS, _RING)) < (np.arange(_RING) < in_sight) / in_sight
    lanes[swapped] = others.lanes[swapped]
    players["x"] = np.where(swapped[:, SCENE_BEHIND], others.players["x"], players["x"])
    shifts = rng.normal(size=shifted.shape) * rng.choice([0.1, 1, 4], (_VARIANTS, 1)) * shifted
    own = shifts[:, SCENE_BEHIND]  # the player's row shifts only if it is logs, and takes the player along
    own *= (lanes["kind"][:, SCENE_BEHIND] == Kind.LOGS) & (abs(players["x"] + own) <= rules.edge)
    players["x"] += own
    lanes["centre"] += shifts[..., None]
    memory = {"idle": (0, rules.idle_limit), "furthest": (_ROW, _ROW + 6), "action": (0, len(Action))}
    if rules.eagle_seconds:
        memory["idle_ticks"] = (0, math.ceil(rules.eagle_seconds * TICKS_PER_SECOND))
    for field, (low, high) in memory.items():
        drawn = rng.integers(low, high, _VARIANTS)
        players[field] = np.where(rng.random(_VARIANTS) < 0.2, drawn, players[field])
    return Situations(players, lanes)


def _observations(moments: Situations, rules: Rules) -> np.ndarray:
    observations = np.empty((len(moments.players), SIZE), np.float32)
    _observe_each(*moments, pack_rules(rules), observations)
    return observations


@kernel(__file__)
def _observe_each(players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(players)):
        observe(players[index], lanes[index], EVERYTHING, rules[0], out[index])
