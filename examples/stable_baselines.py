"""A Stable-Baselines3 agent beside the champion.

pip install stable-baselines3; python examples/stable_baselines.py
"""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import ai

# Without a seed, an environment plays maps that lie outside every bank.
envs = make_vec_env(lambda: gymnasium.make("crossy:Crossy-v0"), n_envs=16)
agent = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, n_epochs=4, learning_rate=1e-3).learn(200_000)

for name, player in {"Stable-Baselines3": agent, "champion": "champion"}.items():
    result = ai.evaluate(player)  # anything with `predict` is a player; both get the same 200 dev maps
    low, high = result.ci95
    print(f"{name}: {result.mean:.1f} (95% interval {low:.1f} to {high:.1f}), deaths {result.deaths}")
