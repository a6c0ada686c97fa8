"""Runs, benchmarks, tuning and the ERL study: work that has a folder and can be resumed."""
