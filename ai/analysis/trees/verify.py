"""Verifying a tree: for each leaf a proof, a counterexample, or the admission that neither was found."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ai.analysis.trees.proof import Proof, Prover, leaves_of
from ai.analysis.trees.scenes import Scene, find_scenes
from ai.policies.tree import Tree
from ai.storage.files import output_folder, write_json
from ai.storage.registry import LOGDIR
from ai.tasks.loading import load
from ai.tasks.model import Model
from ai.training.evaluation import prepare
from crossy import ENV_ID, FEATURES, InputError, Rules


@dataclass(frozen=True)
class Verification:
    """Leaves are numbered as in the tree's printed rules."""

    rules: Rules
    proofs: list[Proof | None]  # for each leaf
    scenes: dict[int, Scene]  # by leaf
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
) -> Verification:
    """Decide whether a tree ever picks a fatal action when another survives, under its own rules.

    `settings` change the rules. Counterexamples are written to the folder `out`, if there is one.
    """
    model = load(model, logdir)
    tree = model.policy
    if model.interface.env != ENV_ID:
        raise InputError(f"this model plays {model.interface.env[:80]!r}; give a tree that plays the game")
    if not isinstance(tree, Tree):
        raise InputError(
            f"only a tree can be verified, and this is a {tree.kind}; run `crossy distill` first"
        )
    rules = Rules.parse(prepare(model, settings=settings)[1].interface.rule_changes)
    folder = None if out is None else output_folder(out)
    leaves, prover = list(leaves_of(tree.root, model.interface.inputs)), Prover(rules)
    proofs = [prover.prove(*leaf) for leaf in leaves]
    unproved = {number: leaf for number, leaf in enumerate(leaves) if not proofs[number]}
    whole = tree.rewired(model.interface.columns, len(FEATURES))
    scenes = find_scenes(whole, unproved, rules) if unproved else {}
    return Verification(rules, proofs, scenes, _write(scenes, folder) if folder and scenes else [])


def _write(scenes: Mapping[int, Scene], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"leaf-{leaf}.json" for leaf in scenes]
    for path, scene in zip(paths, scenes.values(), strict=True):
        write_json(path, scene)
    return paths
