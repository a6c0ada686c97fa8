"""The game as a task."""
