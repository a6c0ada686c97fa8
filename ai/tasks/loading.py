"""From what a user gives for MODEL to the player, and how a stored file names a model."""

import hashlib
import os
import re
import reprlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ai.plugins import Plugin, names_code
from ai.policies import kinds
from ai.policies.agent import AGENT_FORMS, Agent, is_agent
from ai.storage.folder import RunFolder
from ai.storage.registry import LOGDIR, find
from ai.tasks.crossy.players import CHAMPION, FIXED_POLICIES, agent_interface, fixed_player
from ai.tasks.model import Model
from ai.tasks.onnx_agent import OnnxAgent
from crossy.errors import InputError

FIXED_PLAYERS = tuple(FIXED_POLICIES)
_PINNED = re.compile(r"(?P<name>.+)#(?P<digest>[0-9a-f]{16}|unknown)", re.DOTALL)
_CODE = re.compile(r"(.+\.py|[\w.]{2,}):\w+")  # and not a path on a Windows drive


def load(model: Any, logdir: str | Path = LOGDIR, *, inputs: Any = None) -> Model:
    """Open a model file, a run folder, `ALGO/latest`, a fixed player, `champion`, or a user's own agent.

    A model that reads a user's own inputs needs their functions named again, in `inputs`.
    """
    found = find_player(model, logdir)
    source = model if isinstance(model, str | Path) else "the model"
    interface = found.interface.with_code(inputs, source)
    return found if interface is found.interface else replace(found, interface=interface)


def find_player(model: Any, logdir: str | Path = LOGDIR) -> Model:
    """Like `load`, but a model with a user's own inputs comes without their code, and cannot play yet."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        if not is_agent(model):
            raise InputError(f"{reprlib.repr(model)} is no model; give a path, a name, or {AGENT_FORMS}")
        return _agent(Plugin.of(model))
    if model in FIXED_PLAYERS:
        return fixed_player(str(model))
    if isinstance(model, str) and find(model, logdir) is None:
        if pinned := _PINNED.fullmatch(model):
            return _unpin(pinned["name"], pinned["digest"], logdir)
        if names_code(model) and _CODE.fullmatch(model):
            return _agent(Plugin.of(model))
    path = model_file(os.fspath(model), logdir)
    if path.suffix.lower() == ".py":
        raise InputError(f"{path} is a file of code; name the agent in it too, as in {path}:agent")
    return _exported(path) if path.suffix.lower() == ".onnx" else Model.read(path)


def model_file(name: str | Path, logdir: str | Path = LOGDIR) -> Path:
    path = CHAMPION if name == "champion" else find(name, logdir)
    if path is None:
        raise InputError(
            f"there is no model at {name}; give a model file, a run folder, ALGO/latest, my.py:agent, "
            f"or one of {', '.join(FIXED_PLAYERS)}, champion"
        )
    if path.is_dir() and not (path := RunFolder(path).best_file).exists():
        raise InputError(f"{path.parent} holds no best.npz; give the folder of a run that has been validated")
    return path


def pin(name: str | Path, logdir: str | Path = LOGDIR, copy: Path | None = None) -> str:
    """How a stored file names a model: `PATH#DIGEST`, which `load` opens only if it is the very model.

    `ALGO/latest` moves on, and a run's best model changes while it trains, so a bare name would not do.
    If `copy` holds that model too, the name is that of the copy.
    """
    pinned = _PINNED.fullmatch(str(name))
    if pinned and copy is not None and copy.is_file():
        own = _digest(Model.read(copy))
        if pinned["digest"] in (own, "unknown"):
            return f"{copy}#{own}"
    if pinned:
        return str(name)
    path = model_file(name, logdir)
    return f"{'champion' if path == CHAMPION else path}#{_digest(find_player(path))}"


def same_model(one: str, other: str) -> bool:
    """Whether two results of `pin` name the same model."""
    return one.rpartition("#")[2] == other.rpartition("#")[2]


def _unpin(name: str, digest: str, logdir: str | Path) -> Model:
    path = model_file(name, logdir)
    snapshots = sorted(path.parent.glob("best/*.npz"), reverse=True)  # of a run that has since improved
    for candidate in (path, *snapshots):
        if _digest(model := Model.read(candidate)) == digest:
            return model
    raise InputError(
        f"{name} may no longer be the model that these settings were stored with; "
        "give --init that model, such as the init.npz in the folder of their run"
    )


def _digest(model: Model) -> str:
    if type(model.policy) not in kinds.KINDS.values():
        raise InputError(f"{model.about['algo']} has no learned weights to start from; give a trained model")
    parts = [model.interface.inputs, *kinds.to_data(model.policy).values()]
    plain = [part.tobytes() if isinstance(part, np.ndarray) else np.asarray(part).tolist() for part in parts]
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:16]


def _agent(code: Plugin) -> Model:
    agent = Agent(0, 1, code)
    interface = agent_interface(agent.player)
    return Model(
        agent.fitted(interface.observation_shape, interface.action_space), interface, {"algo": code.name}
    )


def _exported(path: Path) -> Model:
    player = OnnxAgent(path)
    code, interface = Plugin(str(path), given=player), player.interface()
    if interface is None:
        return _agent(code)
    agent = Agent(0, 1, code, flat=True).fitted(interface.observation_shape, interface.action_space)
    return Model(agent, interface.whole(), {"algo": code.name})
