"""Steps a second of the game's environments beside their peers', on one core, with random actions.

gymnax is measured if it is installed: pip install gymnax
"""

import os
from collections.abc import Callable
from importlib.util import find_spec

import gymnasium
import numpy as np
import psutil
from timing import best_seconds, show

STEPS = 400_000  # in each timed call of a vector environment
GRID, FREEWAY = "Crossy-v0's grid, 256 wide", "gymnax Freeway, 256 wide"


def vector(name: str, width: int, **options: object) -> Callable[[], None]:
    envs = gymnasium.make_vec(name, num_envs=width, vectorization_mode="vector_entry_point", **options)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(STEPS // width, width))

    def run() -> None:
        for row in actions:
            envs.step(row)

    return run


def single(name: str, steps: int) -> Callable[[], None]:
    env = gymnasium.make(name)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def freeway(width: int) -> Callable[[], None]:
    """As gymnax advises: `vmap` over environments, inside one `jit` of a `scan` over steps."""
    import gymnax
    import jax

    env, params = gymnax.make("Freeway-MinAtar")
    key = jax.random.key(0)
    _, start = jax.vmap(env.reset, (0, None))(jax.random.split(key, width), params)
    actions = jax.random.randint(key, (STEPS // width, width), 0, env.num_actions)
    keys = jax.random.split(key, actions.shape)

    def step(carry, inputs):
        seen, state, reward, *_ = jax.vmap(env.step, (0, 0, 0, None))(inputs[0], carry[1], inputs[1], params)
        return (seen, state), reward

    first = jax.vmap(env.get_obs)(start)
    rollout = jax.jit(lambda: jax.lax.scan(step, (first, start), (keys, actions)))
    return lambda: jax.block_until_ready(rollout())


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
    calls = {f"Crossy-v0, {width:,} wide": vector("crossy:Crossy-v0", width) for width in (256, 16, 4096)}
    calls[GRID] = vector("crossy:Crossy-v0", 256, obs_type="grid")
    calls["CartPole-v1, 256 wide"] = vector("CartPole-v1", 256)
    if find_spec("gymnax"):
        calls[FREEWAY] = freeway(256)
    times = best_seconds(*calls.values(), rounds=7)
    for name, seconds in zip(calls, times, strict=True):
        show(
            name,
            f"{STEPS / seconds / 1e6:6.2f} M steps/s; ours at 256 is {seconds / times[0]:.2f} times that",
        )
    if FREEWAY in calls:
        seconds_of = dict(zip(calls, times, strict=True))
        show(
            "the grid (1,350 numbers) beside Freeway (700)",
            f"{seconds_of[FREEWAY] / seconds_of[GRID]:.2f} times as fast",
        )
    ours, theirs = best_seconds(single("crossy:Crossy-v0", 30_000), single("CartPole-v1", 30_000))
    show(
        "gymnasium.make: Crossy-v0, CartPole-v1",
        f"{30 / ours:.0f} k, {30 / theirs:.0f} k: {theirs / ours:.2f} times",
    )


if __name__ == "__main__":
    main()
