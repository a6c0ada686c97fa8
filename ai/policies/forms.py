"""How a policy is laid out as a program for `ai.policies.forward`. Importing this loads no compiler."""

from enum import IntEnum

PADDING = 8  # numbers that the forward pass may read or write past an end, as it works in packs
STEEPNESS = 4.9  # of the sigmoid, as in NEAT


class Form(IntEnum):
    NETWORK = 0  # code: activation, the layers' sizes; weights: each layer's (inputs + 1, outputs) matrix
    # code: activation, inputs, hidden nodes, each link's source, each link's target;
    # weights: each link's, then the matrix of the links that run straight from inputs to outputs
    GRAPH = 1
    SCRIPT = 2  # code: the action of each step
    TREE = 3  # code: each node's input or -1 - action, each node's high side; weights: each node's threshold


class Activation(IntEnum):
    RELU = 0
    TANH = 1
    SIGMOID = 2
