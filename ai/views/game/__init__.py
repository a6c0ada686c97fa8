"""The views that exist for the game alone."""
