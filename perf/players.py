"""The fixed players' scores on dev maps, which calibrate the game."""

from timing import show

import ai

for player, maps, preset in [
    ("random", 10_000, "default"),
    ("forward", 10_000, "default"),
    ("reflex", 10_000, "default"),
    ("planner", 200, "default"),
    ("planner", 200, "hard"),
    ("planner", 200, "wide"),
    *(("lookahead", 200, preset) for preset in ("default", "hard", "wide", "classic")),
]:
    result = ai.evaluate(player, maps, settings={"game.preset": preset})
    spread = result.ci95[1] - result.mean
    show(
        f"{player}, {maps:,} {preset} maps",
        f"{result.mean:.2f} ± {spread:.2f}; {result.survival:.1%} alive at the limit",
    )
