"""CMA-ES. Equation numbers are those of Hansen's tutorial (arXiv:1604.00772).

The full form is the active one, with a Cholesky factor in place of the eigenvectors. The diagonal
form is that of Ros and Hansen (2008), which learns (n + 2) / 3 times as fast.
"""

from typing import Literal

import numpy as np

from ai.errors import Diverged
from ai.learners.base import Positive
from ai.learners.parts.evolution import Strategy, VectorSettings
from ai.learners.parts.fitness import by_rank
from ai.learners.parts.layout import Layout
from ai.memory import check_memory
from ai.policies.base import Policy
from ai.storage.state import State

FULL_UP_TO = 100  # weights; a full covariance needs about their square in evaluations


def standard_normal(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """In float32, by Box and Muller's transform, which on whole arrays is faster than NumPy's own."""
    pairs = rng.random((2, (rows * columns + 1) // 2), np.float32)
    radius, angle = np.sqrt(-2 * np.log(1 - pairs[0])), 2 * np.pi * pairs[1]
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= radius
    return pairs.ravel()[: rows * columns].reshape(rows, columns)


class CmaEsSettings(VectorSettings):
    sigma: Positive = 0.5
    """Starting step size."""
    covariance: Literal["auto", "full", "diagonal"] = "auto"
    """auto is full for up to 100 weights, and diagonal beyond."""


class CmaEs(Strategy):
    """Covariance matrix adaptation: a Gaussian that learns its own shape and size."""

    Settings = CmaEsSettings
    settings: CmaEsSettings
    mean: State[np.ndarray]
    sigma: State[float]
    sigma_path: State[np.ndarray]
    path: State[np.ndarray]  # the covariance's evolution path
    covariance: State[np.ndarray]  # a matrix, or its diagonal
    factor: State[np.ndarray]  # the covariance is factor @ factor.T
    updates: State[int]
    pending: State[list[tuple[float, np.ndarray, np.ndarray]]]  # of each update: decay, rates, steps

    def __init__(self, settings: CmaEsSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(settings, layout, rng)
        n, pop = layout.size, settings.pop
        self.full = settings.covariance == "full" or (settings.covariance == "auto" and n <= FULL_UP_TO)
        check_memory(
            self.full * 32 * n * n,
            f"a full covariance of {n:,} weights",
            "hidden, or use covariance=diagonal",
        )
        raw = np.log((pop + 1) / 2) - np.log(np.arange(1, pop + 1))  # (49)
        positive, negative = np.maximum(raw, 0), np.minimum(raw, 0)
        self.mu_eff = mu_eff = float(positive.sum() ** 2 / (positive**2).sum())
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)  # (55)
        self.damping = 1 + 2 * max(0.0, ((mu_eff - 1) / (n + 1)) ** 0.5 - 1) + self.c_sigma
        self.c_path = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)  # (56)
        lr_multiplier = 1 if self.full else (n + 2) / 3
        self.c_one = lr_multiplier * 2 / ((n + 1.3) ** 2 + mu_eff)  # (57)
        c_mu = lr_multiplier * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)  # (58)
        self.c_mu = min(1 - self.c_one, c_mu)
        negative_sum = min(
            1 + self.c_one / self.c_mu,  # (50)
            1 + 2 * (negative.sum() ** 2 / (negative**2).sum()) / (mu_eff + 2),  # (51)
            (1 - self.c_one - self.c_mu) / (n * self.c_mu),  # (52)
        )
        self.weights = (
            positive / positive.sum() - self.full * negative_sum * negative / negative.sum()
        )  # (53)
        self.mean, self.sigma = np.zeros(n), settings.sigma
        self.sigma_path, self.path = np.zeros(n), np.zeros(n)
        self.covariance = np.eye(n) if self.full else np.ones(n)
        self.factor = self.covariance.copy()
        self.updates = 0
        # The full covariance changes slowly, so its updates wait here and are applied and factored together.
        self.refactor_every = max(int(0.5 / (n * (self.c_one + self.c_mu))), 1)
        self.pending = []

    def start_from(self, policy: Policy) -> None:
        self.mean = self.layout.vector(policy)

    def centre(self) -> np.ndarray:
        return self.mean

    def ask(self) -> np.ndarray:
        self._normal = normal = standard_normal(self.rng, self.settings.pop, len(self.mean))
        self._steps = normal @ self.factor.T if self.full else normal * self.factor.astype(np.float32)
        points = np.multiply(self._steps, self.sigma, dtype=np.float64)
        points += self.mean
        return points

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        if np.ptp(fitness) > 0:  # otherwise there is nothing to learn, and the step size would only shrink
            self._update(by_rank(fitness, self.weights))
        scales = self.factor.diagonal() if self.full else self.factor
        return {"sigma": self.sigma, "axis_ratio": scales.max() / scales.min()}

    def _update(self, weights: np.ndarray) -> None:
        n, weights = len(self.mean), weights.astype(self._steps.dtype)
        positive = np.maximum(weights, 0)
        positive /= positive.sum() or 1.0
        step = positive @ self._steps  # (41)
        self.mean = self.mean + self.sigma * step  # (42)
        self.updates += 1
        self.sigma_path = self._cumulate(self.sigma_path, self.c_sigma, positive @ self._normal)  # (43)
        length = float(np.linalg.norm(self.sigma_path)) / (n**0.5 * (1 - 1 / (4 * n) + 1 / (21 * n * n)))
        self.sigma *= float(np.exp(self.c_sigma / self.damping * (length - 1)))  # (44)
        h_sigma = length / (1 - (1 - self.c_sigma) ** (2 * self.updates)) ** 0.5 < 1.4 + 2 / (n + 1)
        self.path = self._cumulate(self.path, self.c_path, step * h_sigma)  # (45)
        stalled = (not h_sigma) * self.c_path * (2 - self.c_path)
        decay = 1 - self.c_one * (1 - stalled) - self.c_mu * float(weights.sum())  # (47)
        if self.full:
            lengths = np.einsum("ij,ij->i", self._normal, self._normal)
            rates = self.c_mu * np.where(weights < 0, weights * n / lengths, weights)  # (46)
            self.pending.append((decay, np.append(rates, self.c_one), np.vstack([self._steps, self.path])))
            if len(self.pending) >= self.refactor_every:
                self._refactor()
        else:
            spread = weights @ np.square(self._steps)
            self.covariance = decay * self.covariance + self.c_one * self.path**2 + self.c_mu * spread
            self.factor = np.sqrt(self.covariance)

    def _cumulate(self, path: np.ndarray, rate: float, step: np.ndarray) -> np.ndarray:
        return (1 - rate) * path + (rate * (2 - rate) * self.mu_eff) ** 0.5 * step

    def _refactor(self) -> None:
        decays, rates, steps = zip(*self.pending, strict=True)
        kept = np.cumprod([1.0, *decays[::-1]])[::-1]  # of each update, after the later decays
        rows, scale = np.vstack(steps), (np.array(rates) * kept[1:, None]).ravel()
        self.covariance = kept[0] * self.covariance + (rows.T * scale) @ rows
        self.covariance.flat[:: len(self.mean) + 1] *= 1 + 1e-14  # against rounding, if ill-conditioned
        self.pending = []
        try:
            self.factor = np.linalg.cholesky(self.covariance)
        except np.linalg.LinAlgError:
            raise Diverged("CMA-ES diverged: its covariance has collapsed; use covariance=diagonal") from None
