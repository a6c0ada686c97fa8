"""What a policy reads of a Gymnasium environment."""

from ai.tasks.interface import Interface


class GymInterface(Interface):
    """The inputs are the whole observation, flattened."""
