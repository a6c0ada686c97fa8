"""The compiled batch behind `gymnasium.make_vec("Crossy-v0")`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crossy import motion
from crossy.env import observation_space, scene_option, unseeded_map
from crossy.errors import InputError, unknown
from crossy.features import ROWS_AHEAD
from crossy.game import OBSERVATION_SHAPES, Game, check_obs_type, check_seed, observe_into
from crossy.jit import kernel
from crossy.rng import following_map
from crossy.rules import END_NAMES, Action, End, Rules
from crossy.state import PLAYER, lane_ring, pack_rules

MAX_ENVS = 65_536
MAX_SCENE_BYTES = 2 << 30  # for the rows between a scene's player and its last lane, in all games
_NO_TIME_LIMIT = 2**31 - 1
_END_NAMES = np.array([None, *END_NAMES[1:]], object)
_KEEP, _FOLLOW = -1, -2  # in place of a seed: leave the game as it is; go on to the following map


def rows_in_reach(rules: Rules) -> int:
    """How many rows a game must remember: a player idles out before retreating past them."""
    return max(min(rules.idle_limit, rules.step_limit), rules.rows_behind) + ROWS_AHEAD + 3


def _time_limit(max_episode_steps: Any) -> int:
    """Gymnasium puts no `TimeLimit` wrapper around a batch, so the batch does that wrapper's work."""
    steps = -1 if max_episode_steps is None else max_episode_steps
    if not isinstance(steps, int | np.integer) or not (steps > 0 or steps == -1):
        raise InputError(f"max_episode_steps cannot be {steps!r}; use a whole number above 0, or None")
    return _NO_TIME_LIMIT if steps == -1 else min(int(steps), _NO_TIME_LIMIT)


class CrossyVectorEnv(VectorEnv):
    """Plays exactly as `num_envs` single environments do, in each of Gymnasium's autoreset modes."""

    metadata: dict[str, Any] = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        obs_type: str = "features",
        max_episode_steps: int | None = None,
        **rules: Any,
    ) -> None:
        if not 1 <= num_envs <= MAX_ENVS:
            raise InputError(f"num_envs cannot be {num_envs}; use 1 to {MAX_ENVS:,}")
        if render_mode is not None:
            raise InputError('the compiled batch does not render; pass vectorization_mode="sync" to make_vec')
        self._time_limit = _time_limit(max_episode_steps)
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode]) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._resets_next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP  # enums are slow to look up
        self.num_envs = num_envs
        self.obs_type = check_obs_type(obs_type)
        self._shape = (num_envs, *OBSERVATION_SHAPES[self.obs_type])
        self.rules = Rules.parse(rules, "rule")
        self.single_observation_space = observation_space(self.obs_type)
        self.single_action_space = spaces.Discrete(len(Action))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rules = pack_rules(self.rules)
        self._players = np.zeros(num_envs, PLAYER)
        self._lanes = lane_ring(rows_in_reach(self.rules), num_envs)
        generator = np.random.default_rng()
        self._restart(np.array([unseeded_map(generator) for _ in range(num_envs)]))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Game i plays map `seed + i`, or `seed[i]`. Options: `scene` for all games, and `reset_mask`."""
        scene = scene_option(options, ["reset_mask"])
        if not isinstance(seed, list | tuple | range | np.ndarray):
            first = None if seed is None else check_seed(seed)
            super().reset(seed=first)
            seed = [None if first is None else first + game for game in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"got {len(seed)} seeds for {self.num_envs} environments; give one each")
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        if chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask has shape {chosen.shape}; give one flag for each environment")
        seeds = np.array([_FOLLOW if one is None else check_seed(one) for one in seed])
        if scene is not None:
            game = Game(self.rules, max(seeds[0], 0), scene)  # refuses a bad scene before any game is touched
            self._make_room(len(_reachable_rows(game)))
        observations = self._restart(np.where(chosen, seeds, _KEEP))
        if scene is not None:
            for index in np.flatnonzero(chosen).tolist():
                game.reset(self._players[index].map, scene)
                self._adopt(index, game)
                observations[index] = game.observe(self.obs_type)
        return observations, {"score": self._players["furthest"].astype(np.int64), "_score": chosen}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        count, actions = self.num_envs, np.asarray(actions)
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            raise InputError(f"expected {count} whole-number actions, got {actions.dtype} {actions.shape}")
        if not self._resets_next_step and self._any_over():
            raise InputError(
                'a game has ended and autoreset is disabled; reset it with the option "reset_mask"'
            )
        observations, rewards = np.empty(self._shape, np.float32), np.empty(count)
        numbers, flags = np.empty((2, count), np.int64), np.empty((4, count), bool)
        actions = np.ascontiguousarray(actions, np.int64)
        flat = observations if observations.ndim == 2 else observations.reshape(count, -1)
        endings = _step(
            self._players, self._lanes, self._rules, self._time_limit, actions, flat, rewards, numbers, flags
        )
        if endings < 0:
            raise InputError(
                f"actions run from 0 to 4, but these run from {actions.min()} to {actions.max()}"
            )
        info = {"score": numbers[0], "_score": flags[2]}
        if endings:
            if self._time_limit == _NO_TIME_LIMIT or flags[3].any():  # a time limit names no ending
                info["end"], info["_end"] = _END_NAMES[numbers[1]], flags[3]
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                observations, info = self._reset_at_once(observations, flags[0] | flags[1], info)
        return observations, rewards, flags[0], flags[1], info

    def _any_over(self) -> bool:
        return bool(self._players["end"].any() or self._players["steps"].max() >= self._time_limit)

    def _reset_at_once(
        self, last: np.ndarray, ended: np.ndarray, info: dict[str, Any]
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Restart the games that ended. Their last observations and infos go where Gymnasium puts them."""
        scores = info["score"]
        final = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(ended):
            final[game] = last[game]
        return self._restart(np.where(ended, _FOLLOW, _KEEP)), {
            "score": scores * ~ended,
            "_score": info["_score"],
            "final_obs": final,
            "_final_obs": ended,
            "final_info": info | {"score": scores * ended, "_score": ended},
            "_final_info": ended,
        }

    def _restart(self, seeds: np.ndarray) -> np.ndarray:
        observations = np.empty(self._shape, np.float32)
        _restart(self._players, self._lanes, self._rules, seeds, observations.reshape(self.num_envs, -1))
        return observations

    def _adopt(self, index: int, game: Game) -> None:
        """Continue a single game in the batch."""
        rows = _reachable_rows(game)
        self._lanes[index, rows % self._lanes.shape[1]] = game.lanes[rows % len(game.lanes)]
        self._players[index] = game.player

    def _make_room(self, rows: int) -> None:
        """Let each game's ring hold this many rows. Repeating a ring keeps every row at its place."""
        growth = len(lane_ring(rows)) // self._lanes.shape[1]
        if growth <= 1:
            return
        if growth * self._lanes.nbytes > MAX_SCENE_BYTES:
            raise InputError(
                f"{self.num_envs:,} games that each hold {rows:,} rows of this scene need over "
                f"{MAX_SCENE_BYTES >> 30} GiB; use fewer environments, or list only lanes near the player"
            )
        self._lanes = np.tile(self._lanes, growth)


def _reachable_rows(game: Game) -> np.ndarray:
    """The rows that a game has generated and that its player could still come to see."""
    row, rules = int(game.player.row), game.rules
    lowest = row - min(rules.idle_limit, rules.step_limit) - 1
    return np.arange(lowest, min(game.player.built, row + rules.step_limit + ROWS_AHEAD) + 1)


@kernel()
def _restart(
    players: np.ndarray, lanes: np.ndarray, rules: np.ndarray, seeds: np.ndarray, observations: np.ndarray
) -> None:
    for game in range(len(players)):
        player, seed = players[game], seeds[game]
        if seed != _KEEP:
            motion.restart(
                player, lanes[game], following_map(player.map) if seed == _FOLLOW else seed, rules[0]
            )
        observe_into(player, lanes[game], rules[0], observations[game])


@kernel()
def _step(
    players: np.ndarray,
    lanes: np.ndarray,
    rules: np.ndarray,
    time_limit: int,
    actions: np.ndarray,
    observations: np.ndarray,
    rewards: np.ndarray,
    numbers: np.ndarray,  # score, end
    flags: np.ndarray,  # terminated, truncated, has a score, has an end
) -> int:
    """Step every game. Return how many ended, or -1, with nothing played, if an action does not exist."""
    for action in actions:
        if not Action.UP <= action <= Action.WAIT:
            return -1
    endings = 0
    for game in range(len(players)):
        player = players[game]
        if player.end != End.NONE or player.steps >= time_limit:
            motion.restart(player, lanes[game], following_map(player.map), rules[0])
            rewards[game] = 0.0
        else:
            rewards[game] = motion.step(player, lanes[game], actions[game], rules[0])
        observe_into(player, lanes[game], rules[0], observations[game])
        has_end, timed_out = player.end != End.NONE, player.steps >= time_limit
        numbers[0, game], numbers[1, game] = player.furthest, player.end
        flags[0, game] = has_end & (player.end != End.LIMIT)
        flags[1, game] = timed_out | (player.end == End.LIMIT)
        flags[2, game], flags[3, game] = True, has_end
        endings += has_end | timed_out
    return endings
