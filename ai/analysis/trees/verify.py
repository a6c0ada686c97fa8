"""Verifying a tree: for each leaf a proof, a counterexample, or the admission that neither was found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ai.analysis.trees.game.counterexamples import SceneData, find_scenes
from ai.analysis.trees.game.proof import Proof, Prover, leaves_of
from ai.policies.tree import Tree
from ai.storage.files import output_file, output_folder, write_json
from ai.storage.registry import LOGDIR
from ai.tasks.crossy.inputs import VECTOR
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.task import GameTask
from ai.tasks.loading import find_player
from ai.tasks.model import Model
from ai.training.evaluation import prepare
from crossy import ENV_ID, FEATURES, InputError, Rules


@dataclass(frozen=True)
class Verification:
    """Leaves are numbered as in the tree's printed rules."""

    rules: Rules
    proofs: list[Proof | None]  # for each leaf
    scenes: dict[int, SceneData]  # by leaf
    counterexamples: list[Path]  # the scenes' files, if they were written

    @property
    def proved(self) -> bool:
        return all(self.proofs)

    @property
    def undecided(self) -> list[int]:
        """The leaves with neither a proof nor a scene."""
        return [leaf for leaf, proof in enumerate(self.proofs) if not proof and leaf not in self.scenes]

    def to_json(self) -> dict[str, Any]:
        return {
            "proved": self.proved,
            "counterexamples": self.counterexamples,
            "undecided": len(self.undecided),
            "undecided_leaves": self.undecided,
            "leaves": len(self.proofs),
            "proofs": {way.value: self.proofs.count(way) for way in Proof},
            "rules": self.rules.changes(),
        }


def verify(
    model: str | Path | Model,
    out: str | Path | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    logdir: str | Path = LOGDIR,
    on_leaf: Callable[[int, int], None] | None = None,
) -> Verification:
    """Decide whether a tree ever picks a fatal action when another survives, under its own rules.

    `settings` change the rules. Counterexamples are written to the folder `out`, if there is one.
    `on_leaf` gets the number of leaves that are settled, and the number of all.
    """
    model = find_player(model, logdir)
    tree, rules = _tree_of(model), _rules_for(model, settings)
    folder = None if out is None else output_folder(out)
    leaves, prover = list(leaves_of(tree.root, model.interface.inputs)), Prover(rules)
    report = on_leaf or (lambda settled, total: None)
    proofs, unproved, scenes = [], {}, {}
    for number, leaf in enumerate(leaves):
        proofs.append(prover.prove(*leaf))
        if not proofs[-1]:
            unproved[number] = leaf
        report(len(proofs) - len(unproved), len(leaves))
    paths = {number: _scene_file(folder, number) for number in unproved if folder}
    if unproved:
        searches = find_scenes(tree.rewired(model.interface.columns, len(FEATURES)), unproved, rules)
        for settled, (number, scene) in enumerate(searches, len(leaves) - len(unproved) + 1):
            if scene:
                scenes[number] = scene
            report(settled, len(leaves))
    if folder and scenes:
        folder.mkdir(parents=True, exist_ok=True)
        for number, scene in scenes.items():
            write_json(paths[number], scene)
    return Verification(rules, proofs, scenes, [paths[number] for number in scenes if folder])


def _tree_of(model: Model) -> Tree:
    tree, interface = model.policy, model.interface
    if not isinstance(interface, GameInterface) or interface.env != ENV_ID:
        raise InputError(f"this model plays {interface.env[:80]!r}; give a tree that plays the game itself")
    if not isinstance(tree, Tree):
        raise InputError(
            f"only a tree can be verified, and this model is of the kind {tree.kind!r}; "
            "run `crossy distill` first"
        )
    if interface.observation is not VECTOR or interface.own_inputs:
        raise InputError(
            "proofs know the vector of features, and this tree reads other inputs; "
            "distil a teacher that does not read the grid"
        )
    return tree


def _rules_for(model: Model, settings: Mapping[str, Any] | None) -> Rules:
    task = prepare(model, settings=settings)[1]
    if not isinstance(task, GameTask) or task.mix:
        raise InputError("a proof holds under one set of rules; verify each with --set game.KEY=VALUE")
    return task.rules


def _scene_file(folder: Path, leaf: int) -> Path:
    """It may replace an earlier scene, and nothing else."""
    path = folder / f"leaf-{leaf}.json"
    return output_file(path, ".json", containing=b'"lanes"') if path.exists() else path
