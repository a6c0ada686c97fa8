"""Comparing learners, settings and saved models on the same test maps."""

from ai.experiments.benchmark.conduct import benchmark as benchmark
