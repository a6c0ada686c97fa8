"""A tree in the making: round by round it plays, its teacher labels what it saw, and it is fitted again.

The first rounds are VIPER (Bastani, Pu and Solar-Lezama 2018), and fit a new tree with scikit-learn.
A new tree makes new mistakes, so later rounds keep the tree, and improve it on the growing data.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ai.analysis.trees.game.entries import columns_to_split_on, survival_columns
from ai.analysis.trees.refining import Prunings, grow, realign
from ai.analysis.trees.samples import Binning, FittingData, play
from ai.errors import RunError
from ai.policies.tree import Node, Split, Tree
from ai.tasks.base import Task
from ai.tasks.batch import Batch
from ai.tasks.model import Model
from ai.training.banks import TRAINING_MAPS, first_training_map
from crossy.errors import require

DEPTH = 20
CCP_ALPHA = 1e-4
_FRESH_ROUNDS, _FRESH_SAMPLES = 4, 12_000  # rounds that fit a new tree, and the most that each adds
_FULL_SIZE_ROUND = 9  # a tree that grows slowly settles its top splits while they can still move
_INPUTS = 80  # that are kept, by their importance in the last but one new tree
_GAMES, _EVERY = 512, 40  # on a compiled task, where steps are cheap and neighbouring ones are alike
_ENVIRONMENTS = 16  # elsewhere
# Regrets are in units of the mean gap between the teacher's best and worst action.
_FATAL = 2.0  # added for an avoidable death; much more would freeze the splits where they are
_BEFORE_ENDING = 8.0  # the factor for the last steps of an episode that terminated


class Student:
    """`task` gives whole observations. Call `advance` for each of `rounds`."""

    binning: Binning
    samples: FittingData
    root: Node  # on levels
    last_round: tuple[np.ndarray, np.ndarray]  # its observations, and their regrets

    def __init__(self, teacher: Model, task: Task, leaves: int, rounds: int, count: int, seed: int) -> None:
        self.teacher, self.task, self.leaves, self.rounds, self.count = teacher, task, leaves, rounds, count
        self.round = 0
        self._classifier = require("sklearn.tree", "trees").DecisionTreeClassifier(
            criterion="entropy", ccp_alpha=CCP_ALPHA, max_depth=DEPTH, random_state=seed
        )
        self._survives = survival_columns(task.interface.inputs)
        first = first_training_map(seed)
        self._maps = range(first, first + TRAINING_MAPS)
        self._mean_gap, self._price = 1.0, 0.0

    def advance(self) -> Tree:
        """Play one round, and return the tree that results."""
        self._gather()
        if self.round == _FRESH_ROUNDS - 1:
            self._narrow()
        if self.round < _FRESH_ROUNDS:
            large = self._fit_anew()
        else:
            large = grow(realign(self.root, self.samples), self.samples, self._price, DEPTH)
        self.round += 1
        share = 1 if self.round < _FRESH_ROUNDS else min(self.round / min(_FULL_SIZE_ROUND, self.rounds), 1)
        prunings, leaves = Prunings.of(large, self.samples), int(np.ceil(share * self.leaves))
        self.root, self._price = prunings.tree(leaves), prunings.price(leaves)
        return self.tree_of(self.root)

    def tree_of(self, root: Node) -> Tree:
        """The policy for a tree on levels."""
        return Tree.of(
            self.binning.on_observations(root), len(self.task.interface.inputs), self.task.interface.actions
        )

    def close(self) -> None:
        """Close the environments. The samples and the last tree stay."""
        self._batch.close()

    @cached_property
    def _batch(self) -> Batch:
        count = _GAMES if self.task.is_compiled else self.task.max_environments or _ENVIRONMENTS
        batch = self.task.batch(count, self._maps)
        batch.progress = 1.0  # so that all the rules of a mix have joined
        return batch

    def _gather(self) -> None:
        is_fresh = self.round < _FRESH_ROUNDS
        count = min(self.count, _FRESH_SAMPLES) if is_fresh else self.count
        player = self.tree_of(self.root) if self.round else self.teacher
        spread, lasts = play(self._batch, player.values, count, _EVERY if self.task.is_compiled else 1)
        if (mirror := self.task.mirror) is not None:  # endings are scarce, and each has a likely twin
            lasts = np.concatenate([lasts, lasts[:, mirror.inputs] * mirror.signs])
        observations = np.concatenate([spread, lasts[: count // 4]])
        values = self.teacher.values(observations)
        gaps = np.ptp(values, axis=1)
        if not np.isfinite(gaps).all():
            raise RunError("the teacher's values are not finite; check its weights and the observations")
        if not self.round:
            self.binning, self._mean_gap = (
                Binning.of(observations, columns_to_split_on(self.task.interface.inputs)),
                gaps.mean(dtype=float) or 1.0,
            )
        regrets = self._regrets(observations, values)
        regrets[count:] *= _BEFORE_ENDING
        new = FittingData(self.binning.levels(observations), values.argmax(axis=1), gaps, regrets)
        self.samples = self.samples.joined(new) if self.round else new
        self.last_round = observations, regrets

    def _regrets(self, observations: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The root of the loss in value, as a teacher's close calls matter more than their gaps suggest."""
        regrets = np.sqrt((values.max(axis=1, keepdims=True) - values) / self._mean_gap, dtype=np.float32)
        if self._survives:
            regrets += _FATAL * (observations[:, self._survives] < 0)
        return regrets - regrets.min(axis=1, keepdims=True)

    def _narrow(self) -> None:
        """With fewer inputs a round is quicker, and a split is less often chosen by chance."""
        is_flag = np.isin(self.binning.columns, self._survives)
        kept = np.sort(
            np.argsort(-(self._classifier.feature_importances_ + is_flag), kind="stable")[:_INPUTS]
        )
        self.binning = self.binning.narrowed(kept)
        self.samples = self.samples._replace(levels=self.samples.levels.take(kept, axis=1))

    def _fit_anew(self) -> Node:
        levels, labels, weights, _ = self.samples
        self._classifier.fit(levels, labels, sample_weight=weights if weights.any() else None)
        return from_classifier(self._classifier)


def from_classifier(classifier: Any) -> Node:
    """A scikit-learn tree that was fitted to levels. Its thresholds lie between two, and round down."""
    fitted = classifier.tree_

    def node_at(index: int) -> Node:
        low, high = fitted.children_left[index], fitted.children_right[index]
        if low < 0:
            return int(classifier.classes_[fitted.value[index, 0].argmax()])
        return Split(int(fitted.feature[index]), int(fitted.threshold[index]), node_at(low), node_at(high))

    return node_at(0)
