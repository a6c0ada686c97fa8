"""The forward pass of every kind of policy, shared by `act` and the compiled rollouts.

A policy reaches compiled code as a program: whole numbers (`code`, whose first is its `Form`) and
float32 `weights`. It works in `slots`, which start with its inputs. Sums run in a fixed order, so a
policy picks the same action alone, in any batch and on any processor.
"""

import numpy as np

from ai.policies import forms
from ai.policies.forms import STEEPNESS, Activation, Form
from crossy.jit import inline, kernel, routine
from crossy.simd import WIDTH, load, maximum, store

assert WIDTH <= forms.PADDING
SOURCES = (__file__, forms.__file__)  # for the cache of a kernel that runs programs


@inline
def _activate(total: np.float32, activation: int) -> np.float32:
    if activation == Activation.RELU:
        return max(total, np.float32(0))
    if activation == Activation.TANH:
        return np.float32(np.tanh(np.float64(total)))
    return np.float32(0.5 + 0.5 * np.tanh(np.float64(total) * (STEEPNESS / 2)))


@inline
def _layer(weights: np.ndarray, inputs: np.ndarray, size: int, lowest: float, outputs: np.ndarray) -> None:
    """Eight outputs at a time, in four running sums that do not wait for each other."""
    count = len(inputs)
    for first in range(0, size, WIDTH):
        a = load(weights, count * size + first)  # the biases
        b = c = d = load(_ZEROS, 0)
        for quad in range(count >> 2):
            at = first + 4 * quad * size
            a = a + load(weights, at) * inputs[4 * quad]
            b = b + load(weights, at + size) * inputs[4 * quad + 1]
            c = c + load(weights, at + 2 * size) * inputs[4 * quad + 2]
            d = d + load(weights, at + 3 * size) * inputs[4 * quad + 3]
        for rest in range(count & ~3, count):
            a = a + load(weights, first + rest * size) * inputs[rest]
        store(outputs, first, maximum((a + b) + (c + d), lowest))


_ZEROS = np.zeros(WIDTH, np.float32)


@inline
def _network(code: np.ndarray, weights: np.ndarray, slots: np.ndarray) -> int:
    activation, sizes = code[0], code[1:]
    start = used = 0
    for layer in range(1, len(sizes)):
        count, size, hidden = int(sizes[layer - 1]), int(sizes[layer]), layer < len(sizes) - 1
        lowest = 0.0 if hidden and activation == Activation.RELU else -np.inf
        _layer(weights[used:], slots[start : start + count], size, lowest, slots[start + count :])
        start, used = start + count, used + (count + 1) * size
        if hidden and activation != Activation.RELU:
            for slot in range(start, start + size):
                slots[slot] = _activate(slots[slot], activation)
    return start


@inline
def _graph(code: np.ndarray, weights: np.ndarray, actions: int, slots: np.ndarray) -> int:
    activation, bias, links = code[0], int(code[1]), (len(code) - 3) // 2
    sources, targets, first_output = code[3 : 3 + links], code[3 + links :], bias + 1 + int(code[2])
    _layer(weights[links:], slots[:bias], actions, -np.inf, slots[first_output:])
    slots[bias], link = 1.0, 0
    for node in range(bias + 1, first_output + actions):
        total = np.float32(0)
        while link < links and targets[np.uint32(link)] == node:
            total += weights[np.uint32(link)] * slots[np.uint32(sources[np.uint32(link)])]
            link += 1
        slots[node] = _activate(total, activation) if node < first_output else slots[node] + total
    return first_output


@inline
def _tree(code: np.ndarray, thresholds: np.ndarray, slots: np.ndarray) -> int:
    """The action of the leaf that the inputs lead to. A split's low side is the node after it."""
    high_sides, node = code[len(code) // 2 :], np.uint32(0)
    while code[node] >= 0:
        node = np.uint32(node + 1 if slots[np.uint32(code[node])] <= thresholds[node] else high_sides[node])
    return -1 - code[node]


@routine
def action_values(code: np.ndarray, weights: np.ndarray, actions: int, step: int, slots: np.ndarray) -> int:
    """Run a program on the inputs in `slots`, and return the slot at which the actions' values start."""
    if code[0] == Form.NETWORK:
        return _network(code[1:], weights, slots)
    if code[0] == Form.GRAPH:
        return _graph(code[1:], weights, actions, slots)
    chosen = _tree(code[1:], weights, slots) if code[0] == Form.TREE else code[min(1 + step, len(code) - 1)]
    for action in range(actions):
        slots[action] = action == chosen
    return 0


@inline
def choose(code: np.ndarray, weights: np.ndarray, actions: int, step: int, slots: np.ndarray) -> int:
    """The action with the highest value; the first of them on a tie."""
    values = slots[action_values(code, weights, actions, step, slots) :]
    best, highest = 0, values[0]
    for action in range(1, actions):
        best, highest = action if values[action] > highest else best, max(highest, values[action])
    return best


@kernel(*SOURCES)
def run_programs(
    code: np.ndarray,
    weights: np.ndarray,
    code_starts: np.ndarray,
    weight_starts: np.ndarray,
    who: np.ndarray,
    inputs: np.ndarray,
    step: int,
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the values of program `who[i]` for `inputs[i]` to `out[i]`. `slots` keeps the last nodes."""
    for row in range(len(inputs)):
        for column in range(inputs.shape[1]):
            slots[column] = inputs[row, column]
        own_code, own_weights = (
            code[code_starts[who[row]] : code_starts[who[row] + 1]],
            weights[weight_starts[who[row]] :],
        )
        values = slots[action_values(own_code, own_weights, out.shape[1], step, slots) :]
        for action in range(out.shape[1]):
            out[row, action] = values[action]
