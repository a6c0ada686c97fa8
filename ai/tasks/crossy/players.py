"""The game's fixed players, which give scores a scale, and how any player plays a `Game`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ai.policies.agent import Agent
from ai.policies.base import Policy
from ai.policies.network import Network
from ai.policies.scripted import Random, Scripted
from ai.tasks.crossy.inputs import GRID, VECTOR, observation_type
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.model import Model
from crossy import FEATURES, Action, Game, Rules
from crossy.planner import LookaheadSettings, PlannerSettings, look_ahead, plan

CHAMPION = Path(__file__).with_name("champion.npz")
REFLEX_INPUTS = tuple(name for name in FEATURES if name.startswith(("survives_", "blocked_")))


@dataclass(frozen=True, eq=False)
class Planner(Scripted):
    kind = "planner"
    settings: Any = field(default_factory=PlannerSettings)

    def search(self, game: Game) -> list[int]:
        return plan(game, self.settings.width, self.settings.depth)


@dataclass(frozen=True, eq=False)
class Lookahead(Planner):
    """Searches only the rows in sight, anew at each step."""

    kind = "lookahead"
    settings: Any = field(default_factory=LookaheadSettings)

    def search(self, game: Game) -> list[int]:
        return look_ahead(game, self.settings.rows)


def _by_priority(order: list[Action], inputs: tuple[str, ...]) -> Network:
    """Plays the first action of `order` that its inputs show to be neither fatal nor blocked."""
    layer = np.zeros((len(inputs) + 1, len(Action)))
    layer[-1, order] = np.arange(len(order), 0, -1)
    for row, name in enumerate(inputs):
        flag, action = name.split("_")
        layer[row, Action[action.upper()]] = 10 if flag == "survives" else -10
        layer[-1, Action[action.upper()]] -= 10 * (flag == "survives")
    return Network.from_layers([layer])


def forward() -> Network:
    return _by_priority([Action.UP], ())


def reflex() -> Network:
    return _by_priority([Action.UP, Action.LEFT, Action.RIGHT, Action.WAIT, Action.DOWN], REFLEX_INPUTS)


FIXED_POLICIES: dict[str, Policy] = {  # strongest first
    "planner": Planner(0, len(Action)),
    "lookahead": Lookahead(0, len(Action)),
    "reflex": reflex(),
    "forward": forward(),
    "random": Random(0, len(Action)),
}


def fixed_player(name: str) -> Model:
    interface = GameInterface(inputs=REFLEX_INPUTS if name == "reflex" else (), rules=Rules())
    return Model(FIXED_POLICIES[name], interface, {"algo": name})


def agent_interface(player: Any) -> GameInterface:
    """A user's agent sees the grid if its `obs_type` or `observation_space` says so."""
    shape = getattr(getattr(player, "observation_space", None), "shape", None)
    kind = GRID if getattr(player, "obs_type", None) == GRID.name or shape == GRID.shape else VECTOR
    return GameInterface(inputs=kind.entries, rules=Rules())


def script(player: Policy, game: Game) -> np.ndarray:
    """A scripted player's actions from where `game` stands. The game is not stepped."""
    if isinstance(player, Random):
        return player.moves(int(game.player.map), game.rules.step_limit)
    assert isinstance(player, Planner)
    return np.array(player.search(game))


def moves(model: Model, game: Game) -> Iterator[int]:
    """Yield the action for each step of `game`, which the caller plays, exactly as a rollout picks it."""
    policy, player = model.policy, game.player
    if isinstance(policy, Scripted):
        actions = iter(script(policy, game).tolist())
        while not player.end:
            yield next(actions)
    elif isinstance(policy, Agent):
        policy.reset(int(player.map))
        while not player.end:
            yield int(policy.decide(observe(model, game)[None], [player.map], int(player.steps) + 1)[0])
    else:
        while not player.end:
            yield int(model.act(observe(model, game)))


def observe(model: Model, game: Game) -> np.ndarray:
    """The kind of observation that the model reads."""
    return game.observe(observation_type(model.interface.inputs).name)
