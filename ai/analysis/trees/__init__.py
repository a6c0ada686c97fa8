"""Distilling a model into a decision tree, and proving that the tree makes no avoidable fatal move."""
