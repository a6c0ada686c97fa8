"""Your own reward: crossy train --algo ppo --set reward=examples/rewards.py:timid"""


def timid(steps):
    """The game's reward, and a fine for being near the edge or run over."""
    return steps.reward - 0.05 * (abs(steps.x) > 3) - 5.0 * (steps.end == "car")


def worst_map(episodes):
    """A fitness, for --set fitness=examples/rewards.py:worst_map: each candidate's lowest score."""
    return episodes.score.min(axis=1)
