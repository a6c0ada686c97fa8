"""Tasks hold all that differs between the game and other environments: see `base.Task`."""
