"""Runs without a folder, of which only a score is kept."""

from ai.policies.base import Policy
from ai.tasks.model import Model
from ai.training.banks import bank
from ai.training.config import Config
from ai.training.evaluation import play_once
from ai.training.loop import Training


def check_trainable(config: Config, init: Model | None = None) -> None:
    """Refuse what no run could do, and compile here, so that the workers need not."""
    Training(config, init=init).close()


def advance_to(training: Training, share: float = 1.0) -> list[dict[str, float]]:
    """Train until that share of the budget is spent, and return the log's new rows."""
    rows = []
    while not training.iteration or (training.progress < share and not training.done):
        rows.append(training.advance())
    return rows


def mean_score(training: Training, policy: Policy, bank_name: str, maps: int, skip: int = 0) -> float:
    """On the `maps` maps of a bank that follow its first `skip`."""
    chosen = bank(bank_name, skip + maps)[skip:]
    return play_once(training.gate.task, policy, chosen, training.gate.pool, bank_name).mean
