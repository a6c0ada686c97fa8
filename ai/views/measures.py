"""The columns that learners log, in words: a title for each, and how to read its curve."""

from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    reading: str
    depends_on: tuple[str, ...] = ()  # settings that change what it measures; such runs share no axis
    log_scale: bool = False


_FITNESS, _REWARD = ("fitness", "reward", "drills", "termination_cost"), ("reward", "gamma")

# By column, or by "learner column" where one learner means something else by it.
MEASURES = {
    # Evolution
    "fitness_mean": Measure(
        "Mean fitness",
        "The average candidate. It moves with each generation's luck, so judge by validation.",
        _FITNESS,
    ),
    "fitness_best": Measure(
        "Best fitness", "The luckiest candidate of each generation, so it overstates true skill.", _FITNESS
    ),
    "fitness_sd": Measure(
        "Spread of fitness", "Near 0, candidates play alike, and selection has nothing to choose.", _FITNESS
    ),
    "diversity": Measure(
        "Spread of the weights", "How much candidates differ in a weight. Near 0, the search has stopped."
    ),
    "maps": Measure("Maps for each candidate", "More maps make fitness less noisy, and cost more steps."),
    "trials": Measure(
        "Short trials for each candidate", "More of them make fitness less noisy, late in the run."
    ),
    "trials_lost": Measure(
        "Share of trials lost",
        "It falls with skill, but not to 0: many trials start just before a death.",
        _FITNESS,
    ),
    "sigma": Measure(
        "Step size σ", "It grows while steps agree in direction, and shrinks near an optimum.", log_scale=True
    ),
    "axis_ratio": Measure(
        "Shape of the search", "Its longest axis over its shortest. It rises as directions are learned."
    ),
    "weight_size": Measure("Size of the weights", "If they keep growing, a fixed σ explores less and less."),
    "elites": Measure("Elites", "The candidates that pass unchanged into the next generation."),
    "mutation_boost": Measure("Mutation boost", "Above 1, progress has stalled, and mutations are larger."),
    "maps_held": Measure("Maps kept", "At 1, the next generation plays the same maps again."),
    "neat diversity": Measure(
        "Distance between genomes", "Their mean compatibility distance. Near 0, all are clones."
    ),
    "species": Measure("Number of species", "With only one, nothing shelters a new structure."),
    "threshold": Measure(
        "Compatibility threshold", "Genomes nearer than this share a species. It steers their number."
    ),
    "links_mean": Measure("Links in a genome", "The mean. It rises as structure is added."),
    "nodes_mean": Measure("Hidden nodes in a genome", "The mean. At 0, every policy is linear."),
    # Gradients
    "lr": Measure("Learning rate", "It follows a schedule, and falls so that the policy can settle."),
    "gradient_norm": Measure("Size of the gradient", "It should be steady. Spikes come before a collapse."),
    "policy_loss": Measure("Policy loss", "It hovers near 0, and does not measure skill.", _REWARD),
    "value_loss": Measure(
        "The critic's loss", "Its error in predicting returns. It may rise as returns grow.", _REWARD
    ),
    "explained_variance": Measure(
        "Variance that the critic explains", "1 is a perfect critic, and 0 is no better than a constant."
    ),
    "entropy": Measure(
        "Entropy of the policy", "How random its actions are. After an early plunge, it explores no more."
    ),
    "kl": Measure("Policy change in an update", "The KL divergence. Above about 0.02, lower lr or epochs."),
    "clip_fraction": Measure(
        "Share of samples clipped", "Up to 0.2 is usual. Much more means that the steps are too large."
    ),
    "td_error": Measure(
        "TD error", "How far action values are from their targets. Steady growth is divergence.", _REWARD
    ),
    "q_mean": Measure("Mean action value", "It should rise with the score, and then level off.", _REWARD),
    "epsilon": Measure("Exploration rate ε", "The share of training actions that are random."),
    # Learning within a life
    "birth_score": Measure("Score at birth", "What the genes alone achieve."),
    "late_score": Measure(
        "Score late in a life", "The last quarter of its maps. Above the score at birth, it learned."
    ),
    "life_score": Measure("Score after learning", "What the same individuals achieve at the end of life."),
}


def measure(column: str, learner: str = "") -> Measure:
    """A column that only a user's own learner logs is titled by its name."""
    known = MEASURES.get(f"{learner} {column}") or MEASURES.get(column)
    words = column.replace("_", " ").replace("/", ": ")
    return known or Measure(words[:1].upper() + words[1:], f"The column {column}, as the learner logs it.")
