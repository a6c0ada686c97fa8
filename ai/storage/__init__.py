"""Run folders, checkpoints, metrics and the registry."""
