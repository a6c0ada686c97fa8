"""Functions of the `ai` package that join an experiment to a view."""

from ai.experiments.benchmark import benchmark as benchmark
