"""What several learners are composed of."""
