"""Learning within a lifetime, for a whole population at once."""

from collections.abc import Callable

import numpy as np

from ai.learners.arena import Series


def live(
    series: Series,
    actors: np.ndarray,
    evaluators: np.ndarray,
    lr: float,
    rng: np.random.Generator,
    scaled: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """Play a series out, and return what the action networks have become. The arguments stay as they are.

    `actors` is (players, inputs + 1, actions), with the biases last, and `evaluators` (players, inputs).
    After each step, an actor takes one step of REINFORCE, with the rise of its own evaluation as reward.
    Both networks read observations through `scaled`.
    """
    weights = actors.transpose(0, 2, 1).copy()  # of those still playing; NumPy wants the long axis last
    learned = np.empty_like(weights)
    inputs = np.ones((len(weights), weights.shape[2]), np.float32)  # the last stays 1, for the biases
    one_hot = np.eye(weights.shape[1], dtype=np.float32)
    while len(playing := series.playing):
        inputs[:, :-1] = observations = scaled(series.observations)
        logits = (weights @ inputs[:, :, None])[:, :, 0].T.copy()  # (actions, playing)
        probs = np.exp(logits - logits.max(axis=0))  # not yet divided by their sum
        actions = (probs / rng.standard_exponential(probs.shape)).argmax(axis=0)  # a draw from the softmax
        outcomes, stays = series.step(actions)
        if lr:
            rise = np.vecdot(evaluators, scaled(outcomes) - observations)  # E(t) - E(t - 1), as E is linear
            grad_log_prob = one_hot.take(actions, axis=1) - probs / probs.sum(axis=0)
            weights += np.einsum("ap,pi->pai", grad_log_prob * (lr * rise), inputs)
        if stays is not None:
            learned[playing[~stays]] = weights[~stays]
            weights, evaluators = weights[stays], evaluators[stays]
            inputs = inputs[: len(weights)]
    return learned.transpose(0, 2, 1)


def permuted(actors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each action network with its outputs wired to the actions in a random order of its own."""
    players, _, actions = actors.shape
    wiring = rng.permuted(np.tile(np.arange(actions), (players, 1)), axis=1)
    return np.take_along_axis(actors, wiring[:, None, :], axis=2)
