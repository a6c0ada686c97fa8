"""Stable-Baselines3 on the game: pip install stable-baselines3; python examples/stable_baselines.py"""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

envs = make_vec_env(lambda: gymnasium.make("crossy:Crossy-v0"), n_envs=16)
model = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, n_epochs=4, learning_rate=1e-3).learn(200_000)

env, scores = gymnasium.make("crossy:Crossy-v0"), []
for seed in range(50):  # the first dev maps; an environment that is given no seed never plays them
    observation, info = env.reset(seed=seed)
    while "end" not in info:
        observation, _, _, _, info = env.step(int(model.predict(observation, deterministic=True)[0]))
    scores.append(info["score"])
print(f"mean score {sum(scores) / len(scores):.1f}")
