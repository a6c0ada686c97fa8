"""From what a user types for MODEL to the model."""

from pathlib import Path

from ai.policies import fixed
from ai.policies.base import Policy
from ai.storage.folder import RunFolder
from ai.storage.registry import LOGDIR, find
from ai.tasks.model import Interface, Model
from crossy import Action, InputError, Rules

FIXED_PLAYERS = ("random", "forward", "reflex", "planner")
CHAMPION = Path(fixed.__file__).with_name("champion.npz")


def load(model: str | Path | Model, logdir: str | Path = LOGDIR) -> Model:
    """Open a model file, a run folder, `ALGO/latest`, a fixed player or `champion`."""
    if isinstance(model, Model):
        return model
    if model in FIXED_PLAYERS:
        return _fixed_player(str(model))
    path = CHAMPION if model == "champion" else find(model, logdir)
    if path is None:
        raise InputError(
            f"there is no model at {model}; give a model file, a run folder, ALGO/latest, "
            f"or one of {', '.join(FIXED_PLAYERS)}, champion"
        )
    if path.is_dir():
        path = RunFolder(path).best_file
        if not path.exists():
            raise InputError(
                f"{path.parent} holds no best.npz; give the folder of a run that has been validated"
            )
    return Model.read(path)


def _fixed_player(name: str) -> Model:
    policies: dict[str, Policy] = {
        "random": fixed.Random(0, len(Action)),
        "forward": fixed.forward(),
        "reflex": fixed.reflex(),
        "planner": fixed.Planner(0, len(Action)),
    }
    inputs = fixed.REFLEX_INPUTS if name == "reflex" else ()
    return Model(policies[name], Interface(inputs=inputs, rules=Rules()), {"algo": name})
