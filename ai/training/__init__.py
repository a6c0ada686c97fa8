"""Tasks, seed banks, evaluation, pools and the one training loop."""
