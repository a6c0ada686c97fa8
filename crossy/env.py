"""`Crossy-v0`: one game behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crossy.chance import MAX_SEED, UNSEEDED
from crossy.errors import unknown
from crossy.game import Game
from crossy.observation import SIZE
from crossy.rules import END_NAMES, Action, End, Rules

_LIMIT = End.LIMIT.value


def observation_space() -> spaces.Box:
    return spaces.Box(-1.0, 1.0, (SIZE,), np.float32)


def unseeded_map(generator: np.random.Generator) -> int:
    return int(generator.integers(UNSEEDED, MAX_SEED))


def scene_option(options: dict[str, Any] | None) -> Any:
    """The scene among `reset`'s options, if any."""
    return (options or {}).get("scene")


class CrossyEnv(gymnasium.Env[np.ndarray, int]):
    """Keywords other than `render_mode` are fields of `Rules`. `reset(seed=n)` plays map n."""

    metadata: dict[str, Any] = {"render_modes": []}

    def __init__(self, render_mode: str | None = None, **rules: Any) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.rules = Rules.parse(rules, "rule")
        self.game = Game(self.rules, unseeded_map(np.random.default_rng()))
        self.observation_space = observation_space()
        self.action_space = spaces.Discrete(len(Action))  # type: ignore[assignment]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.game.reset(seed, scene_option(options))
        return self.game.observe(), {"score": int(self.game.player.furthest)}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation = np.empty(SIZE, np.float32)
        reward, score, end = self.game.step(action, observation)
        if not end:
            return observation, reward, False, False, {"score": score}
        return observation, reward, end != _LIMIT, end == _LIMIT, {"score": score, "end": END_NAMES[end]}

    def scene(self) -> dict[str, Any]:
        """The present moment as plain JSON data."""
        return self.game.scene()
