"""Evolutionary reinforcement learning (Ackley and Littman 1991)."""

from ai.learners.erl.learner import Erl

__all__ = ["Erl"]
