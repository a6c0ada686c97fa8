"""Comparing learners, settings and saved models on the same maps.

A `Request` is checked into a `BenchmarkPlan`, whose `Terms` a `BenchFolder` stores. `run` works through
the folder, and `Standings` reads the results from it.
"""
