"""`Crossy-v0`: one game behind Gymnasium's interface."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crossy.ansi import render_text
from crossy.errors import unknown
from crossy.game import OBSERVATION_SHAPES, Game, check_obs_type, check_seed
from crossy.rng import MAX_SEED, UNSEEDED
from crossy.rules import END_NAMES, TICKS_PER_SECOND, Action, End, Rules

if TYPE_CHECKING:
    from crossy.render.modes import Screen

_LIMIT = End.LIMIT.value


def observation_space(obs_type: str = "features") -> spaces.Box:
    return spaces.Box(-1.0, 1.0, OBSERVATION_SHAPES[obs_type], np.float32)


def unseeded_map(generator: np.random.Generator) -> int:
    return int(generator.integers(UNSEEDED, MAX_SEED))


def scene_option(options: dict[str, Any] | None, others: Sequence[str] = ()) -> Any:
    """The scene among `reset`'s options, if any. Options other than it and `others` are refused."""
    for name in options or ():
        if name != "scene" and name not in others:
            raise unknown("reset option", name, ["scene", *others])
    return (options or {}).get("scene")


class CrossyEnv(gymnasium.Env[np.ndarray, int]):
    """Keywords other than these two are fields of `Rules`. `reset(seed=n)` plays map n."""

    metadata: dict[str, Any] = {
        "render_modes": ["human", "rgb_array", "ansi"],
        "render_fps": TICKS_PER_SECOND,
    }

    def __init__(self, render_mode: str | None = None, obs_type: str = "features", **rules: Any) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.obs_type = check_obs_type(obs_type)
        self._shape = OBSERVATION_SHAPES[self.obs_type]
        self.rules = Rules.parse(rules, "rule")
        self.game = Game(self.rules, unseeded_map(np.random.default_rng()))
        self.observation_space = observation_space(self.obs_type)
        self.action_space = spaces.Discrete(len(Action))  # type: ignore[assignment]
        self._screen: Screen | None = None
        self._live = render_mode == "human"
        if render_mode in ("human", "rgb_array"):
            from crossy.render import modes

            self._screen = modes.Screen(self.game, self._live)
        if render_mode in ("rgb_array", "ansi"):  # a frame is a step, so videos play at about real speed
            self.metadata = self.metadata | {
                "render_fps": max(round(TICKS_PER_SECOND / self.rules.hop_ticks), 1)
            }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed = None if seed is None else check_seed(seed)
        self.game.reset(seed, scene_option(options))
        super().reset(seed=seed)
        if self._live:
            self.render()
        return self.game.observe(self.obs_type), {"score": int(self.game.player.furthest)}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation = np.empty(self._shape, np.float32)
        before = self.game.player.copy() if self._live else None
        reward, score, end = self.game.step(action, observation)
        if before is not None and self._screen:
            self._screen.show(before)
        if not end:
            return observation, reward, False, False, {"score": score}
        return observation, reward, end != _LIMIT, end == _LIMIT, {"score": score, "end": END_NAMES[end]}

    def render(self) -> Any:
        """The present moment: text for `ansi`, an array for `rgb_array`, and otherwise None."""
        if self._screen:
            return self._screen.show() if self._live else self._screen.frame()
        return render_text(self.game) if self.render_mode == "ansi" else None

    def close(self) -> None:
        if self._screen:
            self._screen.close()

    def scene(self) -> dict[str, Any]:
        """The present moment as plain JSON data."""
        return self.game.scene()
