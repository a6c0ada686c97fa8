"""Your own learner: crossy train --algo examples/hill_climber.py:HillClimber --set sigma=0.3"""

import numpy as np
from pydantic import Field

import ai


class ClimberSettings(ai.VectorSettings):  # adds to pop, maps, fitness, hidden and the rest
    sigma: float = Field(0.5, gt=0)
    """Size of a step away from the centre."""
    keep: float = Field(0.25, gt=0, le=1)
    """The share of a generation that the centre moves to."""


class HillClimber(ai.Strategy):
    """Samples around a centre, and moves it to the mean of the best samples."""

    Settings = ClimberSettings

    def __init__(self, settings, layout, rng):
        super().__init__(settings, layout, rng)
        self.mean = np.zeros(layout.size)  # attributes are checkpointed, so --resume works
        self.samples = None

    def ask(self):
        noise = self.rng.standard_normal((self.settings.pop, self.layout.size))
        self.samples = self.mean + self.settings.sigma * noise
        return self.samples

    def tell(self, fitness):
        count = max(round(self.settings.keep * len(fitness)), 1)
        moved = self.samples[np.argsort(-fitness)[:count]].mean(axis=0)
        step, self.mean = np.linalg.norm(moved - self.mean), moved
        return {"step": step}  # a column of metrics.csv

    def centre(self):
        return self.mean  # validated beside the five best samples
