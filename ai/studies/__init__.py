"""Experiments built on the trainer, and their statistics."""
