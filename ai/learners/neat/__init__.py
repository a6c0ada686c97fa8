"""NEAT (Stanley and Miikkulainen 2002): networks that grow their own nodes and links."""

from ai.learners.neat.strategy import Neat, NeatSettings

__all__ = ["Neat", "NeatSettings"]
