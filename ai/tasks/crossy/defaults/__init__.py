"""The built-in learners' defaults on the game, by the names that --set takes. All were chosen on dev maps."""

from ai.tasks.crossy.defaults.evolution import EVOLUTION
from ai.tasks.crossy.defaults.gradient import GRADIENT

DEFAULTS = EVOLUTION | GRADIENT
