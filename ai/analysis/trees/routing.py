"""Which samples reach which part of a tree."""

from collections.abc import Iterator

import numpy as np

from ai.policies.tree import Node, Split


def goes_low(split: Split, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return inputs[:, split.input][rows] <= np.float32(split.threshold)


def sides(split: Split, inputs: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `rows` that go to the low side, and those that go to the high side."""
    is_low = goes_low(split, inputs, rows)
    return rows.compress(is_low), rows.compress(~is_low)


def by_leaf(node: Node, inputs: np.ndarray, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """The rows of `inputs` that reach each leaf in turn."""
    rows = np.arange(len(inputs)) if rows is None else rows
    if isinstance(node, Split):
        low, high = sides(node, inputs, rows)
        yield from by_leaf(node.low, inputs, low)
        yield from by_leaf(node.high, inputs, high)
    else:
        yield rows
