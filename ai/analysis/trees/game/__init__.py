"""What trees need of the game alone: its survival flags, proofs, repairs and counterexamples."""
