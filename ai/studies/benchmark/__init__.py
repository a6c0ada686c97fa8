"""Comparing learners, settings and saved models on the same test maps."""

from ai.studies.benchmark.conduct import benchmark as benchmark
