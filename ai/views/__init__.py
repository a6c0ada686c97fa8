"""Windows, recordings and the report. Only `game/` knows the game; the rest asks a `Stage`."""
