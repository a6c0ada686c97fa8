"""The game's fixed players, which give scores a scale, and how any player plays a `Game`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ai.policies.base import Policy
from ai.policies.network import Network
from ai.policies.scripted import Random, Scripted
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.model import Model
from crossy import FEATURES, Action, Game, Rules
from crossy.planner import PlannerSettings, plan

CHAMPION = Path(__file__).with_name("champion.npz")
REFLEX_INPUTS = tuple(name for name in FEATURES if name.startswith(("survives_", "blocked_")))


@dataclass(frozen=True, eq=False)
class Planner(Scripted):
    kind = "planner"
    settings: Any = field(default_factory=PlannerSettings)

    def search(self, game: Game) -> list[int]:
        return plan(game, self.settings.width, self.settings.depth)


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
    "reflex": reflex(),
    "forward": forward(),
    "random": Random(0, len(Action)),
}


def fixed_player(name: str) -> Model:
    interface = GameInterface(inputs=REFLEX_INPUTS if name == "reflex" else (), rules=Rules())
    return Model(FIXED_POLICIES[name], interface, {"algo": name})


def script(player: Policy, game: Game) -> np.ndarray:
    """A scripted player's actions from where `game` stands. The game is not stepped."""
    if isinstance(player, Random):
        return player.moves(int(game.player.map), game.rules.step_limit)
    assert isinstance(player, Planner)
    return np.array(player.search(game))


def moves(model: Model, game: Game) -> Iterator[int]:
    """Yield the action for each step of `game`, which the caller plays, exactly as a rollout picks it."""
    if isinstance(model.policy, Scripted):
        actions = iter(script(model.policy, game).tolist())
    else:
        actions = iter(lambda: int(model.act(game.observe())), None)
    while not game.player.end:
        yield next(actions)
