"""Ways for work to stop early, other than bad input."""


class RunError(RuntimeError):
    """Work that had begun cannot go on. The message is one line that names the cause."""


class Diverged(RunError):
    """A learner's numbers stopped being finite."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, after a clean stop. The message says how to go on."""
