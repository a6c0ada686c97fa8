"""A generation's own cost beside peers, without any playing: pip install neat-python evosax

Each side gets the same sizes and settings, a random fitness, and one core. That times the implementation of
sampling or breeding. It says nothing of how soon either learns.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import show

from ai.learners import find_learner
from ai.learners.parts.layout import Layout

Generation = Callable[[], object]
RNG = np.random.default_rng(0)
INPUTS, ACTIONS = 95, 5  # as on the game
# The paper's way of breeding, which both sides have.
NEAT = {
    "start_links": 1.0,
    "add_link": 0.1,
    "add_node": 0.03,
    "mutate_weights": 1.0,
    "weight_sigma": 0.2,
    "averaging": 0.0,
    "interspecies": 0.0,
    "survival": 0.25,
}
NEAT_INI = """
[NEAT]
fitness_criterion = max
fitness_threshold = 1e9
no_fitness_termination = True
pop_size = {pop}
reset_on_extinction = True
seed = 0
[DefaultGenome]
num_inputs = {inputs}
num_hidden = 0
num_outputs = {actions}
feed_forward = True
initial_connection = full_direct
activation_default = relu
activation_options = relu
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.4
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
max_stagnation = 15
species_elitism = 2
[DefaultReproduction]
elitism = 1
survival_threshold = {survival}
min_species_size = 2
"""


def ours(algo: str, layout: Layout, **settings: object) -> Generation:
    kind = find_learner(algo)
    strategy = kind(kind.Settings.parse(settings), layout, np.random.default_rng(0))
    return lambda: strategy.tell(RNG.random(len(strategy.ask())))


def neat_python(pop: int) -> Generation:
    """Breeding, sorting into species, and making each genome's network, as our `ask` and `tell` do."""
    import neat

    weight = {"init_mean": 0, "init_stdev": 0.2, "init_type": "gaussian", "max_value": 30, "min_value": -30}
    weight |= {"mutate_power": NEAT["weight_sigma"], "mutate_rate": 1, "replace_rate": 0}
    genes = {"weight": weight, "bias": weight, "response": weight | {"init_mean": 1, "mutate_rate": 0}}
    lines = "\n".join(f"{gene}_{key} = {value}" for gene, own in genes.items() for key, value in own.items())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(NEAT_INI.format(pop=pop, inputs=INPUTS, actions=ACTIONS, genes=lines, **NEAT))
        kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation)
        population = neat.Population(neat.Config(*kinds, str(path)))

    def judge(genomes, config) -> None:
        for _, genome in genomes:
            neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = RNG.random()

    return lambda: population.run(judge, 1)


def evosax(name: str, dimensions: int, pop: int) -> Generation:
    """`ask` and `tell` compiled as one function, which is the fastest way to call them."""
    import jax
    import optax
    from evosax import algorithms

    start = jax.numpy.zeros(dimensions)
    options = {"optimizer": optax.adamw(0.03)} if name == "Open_ES" else {}
    strategy = getattr(algorithms, name)(pop, start, metrics_fn=lambda *_: {}, **options)
    params = strategy.default_params
    carried = [jax.random.key(0), strategy.init(jax.random.key(1), start, params)]

    @jax.jit
    def generation(key, state, fitness):
        key, asking, telling = jax.random.split(key, 3)
        population, state = strategy.ask(asking, state, params)
        return key, strategy.tell(telling, population, fitness, state, params)[0], population

    def call() -> None:
        carried[:] = jax.block_until_ready(generation(*carried, RNG.random(pop, np.float32)))[:2]

    return call


def compare(what: str, own: Generation, peer: Generation, generations: int) -> None:
    """The best of three turns each, after one that compiles."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(4):
        for side, generation in zip(times, (own, peer), strict=True):
            started = time.perf_counter()
            for _ in range(generations):
                generation()
            side.append((time.perf_counter() - started) / generations * 1000)
    mine, theirs = (min(side[1:]) for side in times)
    show(what, f"{mine:.2f} ms, {theirs:.2f} ms: {theirs / mine:.1f} times")


def main() -> None:
    for pop in (64, 256):
        own = ours("neat", Layout(INPUTS, ACTIONS), pop=pop, **NEAT)
        compare(f"NEAT, {pop} genomes of 480 links: ours, neat-python", own, neat_python(pop), 3)
    for dimensions, pop in ((300, 128), (3000, 128), (30_000, 256)):
        own, peer = ours("es", Layout(dimensions - 1, 1), pop=pop), evosax("Open_ES", dimensions, pop)
        compare(f"ES, {dimensions:,} weights, pop {pop}: ours, evosax", own, peer, 300_000 // dimensions // 3)
    for dimensions, covariance in ((100, "full"), (400, "full"), (400, "diagonal"), (4000, "diagonal")):
        own = ours("cmaes", Layout(dimensions - 1, 1), pop=64, covariance=covariance)
        peer = evosax("CMA_ES" if covariance == "full" else "Sep_CMA_ES", dimensions, 64)
        compare(f"CMA-ES, {dimensions:,} weights, {covariance}, pop 64: ours, evosax", own, peer, 40)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # JAX has threads of its own
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        main()
