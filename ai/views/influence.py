"""How much a weight matters: its size times the standard deviation of what it reads, in real play.

The bare weight misleads, since an input that hardly varies needs a large one to have any effect.
"""

from contextlib import closing

import numpy as np

from ai.policies.base import Policy, Programs
from ai.policies.forward import run_programs
from ai.policies.graph import Graph
from ai.tasks.base import Task
from ai.training.banks import BANK_SIZE, BANKS

_ENVIRONMENTS, _STEPS, _MOST_NUMBERS = 8, 250, 10_000_000


def typical_inputs(policy: Policy, task: Task) -> np.ndarray:
    """The (steps, inputs) that a policy meets on its first dev maps."""
    count, seen = task.max_environments or _ENVIRONMENTS, []
    with closing(task), closing(task.batch(count, range(BANKS["dev"], BANKS["dev"] + BANK_SIZE))) as batch:
        for _ in range(min(_STEPS, _MOST_NUMBERS // (count * max(policy.inputs, 1)))):
            seen.append(batch.observations)
            batch.step(task.interface.action_space.greedy(policy.values(batch.observations)))
    return np.concatenate(seen)


class NodeReader:
    """Runs a graph, and returns the value of every node."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._packed = graph, Programs.pack([graph])

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """From (steps, inputs) to (steps, nodes)."""
        packed, inputs = self._packed, np.array(inputs, np.float32)
        programs = packed.code, packed.weights, packed.code_starts, packed.weight_starts
        slots = np.zeros((len(inputs), packed.slots), np.float32)
        who, out = np.zeros(1, np.int64), np.empty((1, packed.actions), np.float32)
        for step in range(len(inputs)):
            run_programs(*programs, who, inputs[step : step + 1], 0, slots[step], out)
        return np.nan_to_num(slots[:, : self._graph.nodes])


def link_influences(graph: Graph, inputs: np.ndarray) -> np.ndarray:
    """For each link, its weight times the standard deviation of its source. The bias has none."""
    return graph.weights * NodeReader(graph).values(inputs).std(axis=0, dtype=float)[graph.sources]
