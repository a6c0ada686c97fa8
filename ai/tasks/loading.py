"""From what a user types for MODEL to the model."""

from pathlib import Path

from ai.storage.folder import RunFolder
from ai.storage.registry import LOGDIR, find
from ai.tasks.crossy.players import CHAMPION, FIXED_POLICIES, fixed_player
from ai.tasks.model import Model
from crossy.errors import InputError

FIXED_PLAYERS = tuple(FIXED_POLICIES)


def load(model: str | Path | Model, logdir: str | Path = LOGDIR) -> Model:
    """Open a model file, a run folder, `ALGO/latest`, a fixed player or `champion`."""
    if isinstance(model, Model):
        return model
    if model in FIXED_PLAYERS:
        return fixed_player(str(model))
    return Model.read(model_file(model, logdir))


def model_file(name: str | Path, logdir: str | Path = LOGDIR) -> Path:
    path = CHAMPION if name == "champion" else find(name, logdir)
    if path is None:
        raise InputError(
            f"there is no model at {name}; give a model file, a run folder, ALGO/latest, "
            f"or one of {', '.join(FIXED_PLAYERS)}, champion"
        )
    if path.is_dir() and not (path := RunFolder(path).best_file).exists():
        raise InputError(f"{path.parent} holds no best.npz; give the folder of a run that has been validated")
    return path
