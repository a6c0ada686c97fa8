"""What a tree is fitted to: observations from training maps, with the teacher's values for them."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ai.policies.tree import Node, Split
from ai.tasks.batch import Batch

LEVELS = 128  # of one input, at most
_LAST_STEPS = 16  # before an ending: the last chance to escape a trap is nearly always among them


class FittingData(NamedTuple):
    levels: np.ndarray  # (samples, inputs) uint8; see `Binning`
    labels: np.ndarray  # uint8: the teacher's action
    weights: np.ndarray  # the gap between the teacher's best and worst action
    regrets: np.ndarray  # (samples, actions): what playing each action costs

    def joined(self, other: "FittingData") -> "FittingData":
        return FittingData(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


class Binning(NamedTuple):
    """The inputs and float32 thresholds that splits may use. A level counts the thresholds below a value.

    So `level <= k` holds exactly when `value <= thresholds[k]`, and a tree that is fitted to levels,
    at a byte each, decides as the same tree does on the observations themselves.
    """

    columns: list[int]  # where each input is in an observation
    thresholds: list[np.ndarray]

    @classmethod
    def of(cls, observations: np.ndarray, columns: list[int]) -> "Binning":
        return cls(columns, [_thresholds(np.nan_to_num(observations[:, column])) for column in columns])

    def narrowed(self, inputs: np.ndarray) -> "Binning":
        return Binning([self.columns[at] for at in inputs], [self.thresholds[at] for at in inputs])

    def levels(self, observations: np.ndarray) -> np.ndarray:
        pairs = zip(self.thresholds, observations.take(self.columns, axis=1).T, strict=True)
        return np.array([own.searchsorted(values) for own, values in pairs], np.uint8).T.copy()

    def on_observations(self, node: Node) -> Node:
        """The tree for observations that decides as `node` does on their levels."""
        if not isinstance(node, Split):
            return node
        threshold = float(self.thresholds[node.input][int(node.threshold)])
        return Split(self.columns[node.input], threshold, *map(self.on_observations, (node.low, node.high)))


def _thresholds(seen: np.ndarray) -> np.ndarray:
    """Halfway between values that occur: half are spread over the samples, and half over the values."""
    ordered, values = np.sort(seen), np.unique(seen)
    if len(values) == 1:
        return values  # it may yet rise
    shares = np.linspace(0, 1, LEVELS // 2 - 1)
    picked = np.concatenate([one[(shares * (len(one) - 1)).astype(int)] for one in (ordered, values)])
    below = values.searchsorted(picked).clip(max=len(values) - 2)
    low, high = values[below], values[below + 1]
    middle = low / 2 + high / 2
    return np.unique(np.where(middle < high, middle, low))  # neighbouring floats have nothing between them


def play(
    batch: Batch, values: Callable[[np.ndarray], np.ndarray], count: int, every: int
) -> tuple[np.ndarray, np.ndarray]:
    """Step a batch on. Return `count` observations, one in `every`, and some from just before endings."""
    spread: list[np.ndarray] = []
    lasts = [batch.observations[:0]]
    recent: deque[np.ndarray] = deque(maxlen=_LAST_STEPS)
    ages = np.zeros(len(batch.observations), int)  # steps of each episode, within this call
    kept, room = 0, count // 4
    while kept < count:
        recent.append(batch.observations)
        spread.append(batch.observations[len(spread) % every :: every].copy())
        kept += len(spread[-1])
        step = batch.step(values(batch.observations).argmax(axis=1))
        ages += 1
        for ended in np.flatnonzero(step.terminated) if room > 0 else ():
            lasts.append(np.array([observations[ended] for observations in recent][-ages[ended] :]))
            room -= len(lasts[-1])
        ages[step.terminated | step.truncated] = 0
    batch.finished.clear()
    return np.concatenate(spread)[:count], np.concatenate(lasts)[: count // 4]
