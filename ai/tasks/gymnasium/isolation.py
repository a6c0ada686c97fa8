"""Keeping apart the episodes of environments whose instances share something within a process."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, ClassVar

import gymnasium
import numpy as np

from ai.tasks.gymnasium.making import close_env
from ai.tasks.gymnasium.seeds import own_rng

_LOCK = threading.RLock()  # Dask's jobs, and a learner's shards, run on threads of one process
_GLOBAL_GENERATORS = 2  # the purpose of `own_rng`
_np_random: Any = np.random  # its stubs lack the bit generator's getter and setter


class OwnGlobalGenerators(gymnasium.Wrapper):
    """For an environment that draws from `random` or `np.random`: they follow from each episode's seed."""

    def __init__(self, make: Callable[[], gymnasium.Env]) -> None:
        self._seed(0)
        super().__init__(self._call(make))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._seed(seed or 0)
        return self._call(lambda: self.env.reset(seed=seed))

    def step(self, action: Any) -> Any:
        return self._call(lambda: self.env.step(action))

    def _seed(self, seed: int) -> None:
        first, second = own_rng(seed, _GLOBAL_GENERATORS).integers(2**63, size=2).tolist()
        self._states = random.Random(first).getstate(), np.random.MT19937(second)

    def _call(self, function: Callable[[], Any]) -> Any:
        with _LOCK:
            outside = _swap_generators(self._states)
            try:
                return function()
            finally:
                self._states = _swap_generators(outside)


def _swap_generators(states: tuple[Any, Any]) -> tuple[Any, Any]:
    before = random.getstate(), _np_random.get_bit_generator()
    random.setstate(states[0])
    _np_random.set_bit_generator(states[1])
    return before


class TakingTurns(gymnasium.Env):
    """Stands in for an instance of an environment of which a process can play only one.

    If another stand-in has had a turn meanwhile, the episode is played again up to where it was.
    Where that would lead elsewhere (`can_replay` is false), the episode is truncated.
    """

    _open: ClassVar["tuple[TakingTurns, gymnasium.Env] | None"] = None  # whose turn it is, and the instance

    def __init__(self, make: Callable[[], gymnasium.Env], name: str, kind: object, can_replay: bool) -> None:
        self._make, self._name, self._kind, self._can_replay = make, name, kind, can_replay
        with _LOCK:
            if not can_replay:  # its episodes depend on earlier ones, so it starts on a new instance
                _close_instance()
            env = self._take_turn()
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.metadata = env.metadata

    @property
    def unwrapped(self) -> gymnasium.Env:
        return TakingTurns._open[1].unwrapped if TakingTurns._open else self

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._seed = seed
        self._actions: list[Any] = []
        with _LOCK:
            return self._note(self._take_turn().reset(seed=seed))

    def step(self, action: Any) -> Any:
        with _LOCK:
            was_interrupted = not self._has_turn()
            if was_interrupted and not self._can_replay:
                return self._last[0], 0.0, False, True, {}
            env = self._take_turn()
            if was_interrupted:
                env.reset(seed=self._seed)
                for earlier in self._actions:
                    env.step(deepcopy(earlier))
            self._actions.append(deepcopy(action))
            return self._note(env.step(action))

    def render(self) -> Any:
        return self.unwrapped.render() if self._has_turn() else None

    def close(self) -> None:
        with _LOCK:
            if self._has_turn():
                _close_instance()

    def _note(self, result: Any) -> Any:
        self._last = result
        return result

    def _has_turn(self) -> bool:
        return TakingTurns._open is not None and TakingTurns._open[0] is self

    def _take_turn(self) -> gymnasium.Env:
        if TakingTurns._open and TakingTurns._open[0]._kind != self._kind:
            _close_instance()
        env = TakingTurns._open[1] if TakingTurns._open else self._make()
        TakingTurns._open = self, env
        return env


def _close_instance() -> None:
    if TakingTurns._open:
        (holder, env), TakingTurns._open = TakingTurns._open, None
        close_env(env, holder._name)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Within, none of the environments above is open or plays, so a probe sees only its own doing."""
    with _LOCK:
        _close_instance()
        yield
