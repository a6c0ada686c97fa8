"""PPO and DQN beside Stable-Baselines3, and NEAT beside neat-python, each side on one core.

pip install torch stable-baselines3 neat-python; then: python perf/learner_peers.py [throughput ppo dqn neat]

Both sides read the same inputs, and are validated on the same maps at the same counts of steps, off
the clock. A peer gets our settings as far as it takes them, the termination cost included; it has
no drills, tied weights or Muon. It is stopped at LIMITS times our time, which makes the ratio a bound.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np
from threadpoolctl import threadpool_limits
from timing import show

import ai
from ai.learners.parts.termination import TerminationPenalty
from ai.tasks.model import Interface
from ai.training.banks import bank, first_training_map
from ai.training.config import Config, resolve
from ai.training.loop import Training
from crossy import Rules

LIMITS = {"ppo": 25, "dqn": 15, "neat": 80}


def our_run(config: Config) -> tuple[float, int, int]:
    """Seconds without validation, steps, and steps an iteration."""
    training, seconds, before = Training(config), 0.0, 0
    while not training.done:
        row = training.advance()
        seconds, before = seconds + (row["steps"] - before) / row["steps_per_second"], row["steps"]
    assert config.run.target is None or training.reached_target
    return seconds, before, before // training.iteration


def sb3_model(config: Config):
    import torch
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize

    torch.set_num_threads(1)
    ours, task = config.settings, config.task()
    space = gymnasium.spaces.Box(-1, 1, (len(task.interface.inputs),), np.float32)

    class CompiledBatch(VecEnv):
        """The very batch that our learners step."""

        def __init__(self) -> None:
            first = first_training_map(0)
            self.batch = task.batch(ours.envs, range(first, first + 2**25))
            self.penalised = TerminationPenalty(self.batch, ours.termination_cost)
            super().__init__(ours.envs, space, gymnasium.spaces.Discrete(5))

        def reset(self):
            return self.batch.observations

        def step_async(self, actions):
            self.actions = actions

        def step_wait(self):
            rewards, terminated, truncated, last = self.penalised.step(self.actions)
            self.batch.finished.clear()
            infos = [{}] * self.num_envs
            for index, observation in zip(np.flatnonzero(truncated), last, strict=True):
                infos[index] = {"terminal_observation": observation, "TimeLimit.truncated": True}
            return self.batch.observations, rewards, terminated | truncated, infos

        def get_attr(self, name, indices=None):
            return [None] * self.num_envs

        close = set_attr = env_method = env_is_wrapped = lambda *_, **__: None

    class Trunk(BaseFeaturesExtractor):
        """Shared by the policy and the value head, as ours is."""

        def __init__(self, observation_space) -> None:
            super().__init__(observation_space, ours.hidden[-1])
            sizes = (space.shape[0], *ours.hidden)
            pairs = [
                (torch.nn.Linear(*pair), torch.nn.ReLU()) for pair in zip(sizes, sizes[1:], strict=False)
            ]
            self.layers = torch.nn.Sequential(*(module for pair in pairs for module in pair))

        def forward(self, observations):
            return self.layers(observations)

    shared = {
        "learning_rate": lambda left: ours.lr * left,
        "gamma": ours.gamma,
        "batch_size": ours.batch,
        "max_grad_norm": ours.max_grad_norm,
        "policy_kwargs": {"features_extractor_class": Trunk, "net_arch": []},
        "seed": 0,
    }
    if config.run.algo == "ppo":
        envs = VecNormalize(CompiledBatch(), norm_obs=False, gamma=ours.gamma, clip_reward=np.inf)
        own = {"n_steps": ours.rollout, "n_epochs": ours.epochs, "gae_lambda": ours.gae_lambda}
        own |= {"clip_range": ours.clip, "ent_coef": ours.entropy, "vf_coef": ours.value_weight / 2}
        return PPO("MlpPolicy", envs, **shared, **own)
    updates = round(ours.envs * ours.rollout * ours.replay_ratio / ours.batch)
    own = {
        "buffer_size": ours.buffer,
        "learning_starts": 0,
        "train_freq": ours.rollout,
        "gradient_steps": updates,
    }
    own |= {
        "target_update_interval": round(ours.target_every * ours.batch / ours.replay_ratio),
        "n_steps": ours.n_step,
    }
    own |= {"exploration_fraction": ours.explore / 2, "exploration_final_eps": ours.final_epsilon}
    return DQN("MlpPolicy", CompiledBatch(), **shared, **own)


def sb3_run(config: Config, every: int, limit: float) -> tuple[float, int, float]:
    """Seconds without validation, steps, and the best validation mean."""
    model, interface = sb3_model(config), config.task().interface
    policy, spent, best = model.policy, [0.0], [-np.inf]
    parts = [policy.features_extractor, policy.action_net] if config.run.algo == "ppo" else [policy.q_net]
    linears = [module for part in parts for module in part.modules() if hasattr(module, "bias")]

    def go_on(*_: object) -> bool:
        if model.num_timesteps % every or config.run.target is None:
            return True
        paused = time.perf_counter()
        layers = [np.vstack([one.weight.detach().numpy().T, one.bias.detach().numpy()]) for one in linears]
        saved = ai.Model(ai.Network.from_layers(layers), interface)
        best[0] = max(best[0], ai.evaluate(saved, config.eval.maps, bank="validation", workers=1).mean)
        spent[0] += time.perf_counter() - paused
        return best[0] < config.run.target and time.perf_counter() - started - spent[0] < limit

    started = time.perf_counter()
    model.learn(config.run.steps, callback=go_on)
    return time.perf_counter() - started - spent[0], model.num_timesteps, best[0]


NEAT_CONFIG = """
[NEAT]
fitness_criterion = max
fitness_threshold = 1e9
pop_size = {pop}
reset_on_extinction = True
no_fitness_termination = True
seed = 0
[DefaultGenome]
num_inputs = {inputs}
num_hidden = 0
num_outputs = 5
feed_forward = True
initial_connection = partial_direct {start_links}
activation_default = identity
activation_options = identity relu
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
conn_add_prob = {add_link}
conn_delete_prob = 0
node_add_prob = {add_node}
node_delete_prob = 0
single_structural_mutation = False
structural_mutation_surer = default
enabled_default = True
enabled_mutate_rate = 0
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
{genes}
[DefaultSpeciesSet]
compatibility_threshold = 3.0
[DefaultStagnation]
species_fitness_func = max
max_stagnation = {stagnation}
species_elitism = 2
[DefaultReproduction]
elitism = 1
survival_threshold = {survival}
min_species_size = 2
"""


def neat_python_run(config: Config, every: int, limit: float) -> tuple[float, int, float]:
    import neat

    ours, interface = config.settings, Interface(inputs=config.task().interface.inputs, rules=Rules())
    weight = {"init_mean": 0, "init_stdev": ours.new_weight_sigma, "init_type": "gaussian", "max_value": 30}
    weight |= {
        "min_value": -30,
        "mutate_power": ours.weight_sigma,
        "mutate_rate": ours.mutate_weights,
        "replace_rate": 0,
    }
    genes = {
        "weight": weight,
        "bias": weight,
        "response": weight | {"init_mean": 1, "init_stdev": 0, "mutate_rate": 0},
    }
    lines = "\n".join(
        f"{gene}_{key} = {value}" for gene, values in genes.items() for key, value in values.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "neat.ini"
        path.write_text(NEAT_CONFIG.format(inputs=len(interface.inputs), genes=lines, **dict(ours)))
        kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation)
        settings = neat.Config(*kinds, str(path))
    env, population = gymnasium.make("crossy:Crossy-v0"), neat.Population(settings)
    steps, best, seconds, finalists = 0, -np.inf, 0.0, []

    def play(genome, maps) -> np.ndarray:
        """Each episode's return, score and steps."""
        network, figures = neat.nn.FeedForwardNetwork.create(genome, settings), np.zeros((len(maps), 3))
        for row, seed in zip(figures, maps, strict=True):
            (observation, info), total, count = env.reset(seed=int(seed)), 0.0, 0
            while "end" not in info:
                values = network.activate(observation[interface.columns].tolist())
                observation, reward, _, _, info = env.step(values.index(max(values)))
                total, count = total + reward, count + 1
            row[:] = total, info["score"], count
        return figures

    def judge(genomes, _) -> None:
        nonlocal steps, finalists
        maps = first_training_map(0) + population.generation * ours.maps + np.arange(ours.maps)
        for _, genome in genomes:
            figures = play(genome, maps)
            genome.fitness, steps = figures[:, 0].mean(), steps + int(figures[:, 2].sum())
        finalists = sorted((genome for _, genome in genomes), key=lambda genome: -genome.fitness)[:5]

    while best < config.run.target and seconds < limit:
        started = time.perf_counter()
        population.run(judge, 1)
        seconds += time.perf_counter() - started
        if population.generation % config.eval.every == 0 or seconds >= limit:
            # Only a finalist that could pass is worth the slow validation.
            hopeful = [one for one in finalists if one.fitness > config.run.target / 2] or finalists[:1]
            best = max(
                best, *(play(one, bank("validation", config.eval.maps))[:, 1].mean() for one in hopeful)
            )
    return seconds, steps, best


def race(
    algo: str, target: int, peer: str, run: Callable[[Config, int, float], tuple[float, int, float]]
) -> None:
    config = resolve({"algo": algo, "target": target, "eval.every": 10, "eval.maps": 40})
    seconds, steps, stride = our_run(config)
    theirs, their_steps, best = run(config, 10 * stride, LIMITS[algo] * seconds)
    outcome = (
        f"{theirs / seconds:.1f} times"
        if best >= target
        else f"stopped at {best:.0f}: over {theirs / seconds:.0f} times"
    )
    figures = f"{seconds:.1f} s ({steps:,} steps), {theirs:.1f} s ({their_steps:,} steps); {outcome}"
    show(f"{algo} to a validated {target}: ours, {peer}", figures)


def throughput(hidden: str) -> None:
    plain = {"drills": 0, "symmetric": False, "muon_lr": 0, "shards": 1}  # what both sides have
    config = resolve({"algo": "ppo", "steps": 1e6, "hidden": hidden, "eval.every": 10**6} | plain)
    turns = [(our_run(config), sb3_run(config, 1, np.inf)) for _ in range(3)]
    rates = [max(steps / seconds / 1000 for seconds, steps, _ in side) for side in zip(*turns, strict=True)]
    show(
        f"ppo, hidden={hidden}, steps a second: ours, Stable-Baselines3",
        f"{rates[0]:.0f} k, {rates[1]:.0f} k: {rates[0] / rates[1]:.2f} times",
    )


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["throughput", "ppo", "dqn", "neat"]
    with threadpool_limits(1):
        if "throughput" in chosen:
            throughput("64,64")  # the peer's default
            throughput("128,96,64")  # ours
        for name in ("ppo", "dqn"):
            if name in chosen:
                race(name, 500, "Stable-Baselines3", sb3_run)
        if "neat" in chosen:
            race("neat", 100, "neat-python", neat_python_run)
