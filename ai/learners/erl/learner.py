"""One generation of ERL: birth, life and breeding, or some of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ai.errors import Diverged
from ai.learners.arena import SeriesArena
from ai.learners.base import Positive
from ai.learners.erl.heredity import Genome, Lineages, stacked
from ai.learners.erl.life import live, permuted
from ai.learners.ga import GaSettings
from ai.learners.parts.evolution import Evolution, Generation, Maps, Population, PopulationSettings
from ai.memory import check_memory
from ai.policies.base import Policy
from ai.policies.network import Network
from ai.policies.scripted import Random
from ai.storage.state import State
from crossy.errors import InputError

_BYTES_AN_EPISODE, _BYTES_A_GENE = 400, 200  # with the copies made on the way


class Condition(NamedTuple):
    learns: bool
    inherits: bool
    reads_genes: bool = True


CONDITIONS = {
    "erl": Condition(learns=True, inherits=True),
    "evolution": Condition(learns=False, inherits=True),
    "learning": Condition(learns=True, inherits=False),
    "fixed": Condition(learns=False, inherits=False),
    "random": Condition(learns=False, inherits=False, reads_genes=False),
}


class ErlSettings(PopulationSettings):
    condition: Literal["erl", "evolution", "learning", "fixed", "random"] = "erl"
    """erl, evolution (no learning), learning (no inheritance), fixed (neither) or random (random actions)."""
    pop: Population = 256
    """Lives in a generation."""
    maps: Maps = 4
    """Maps in a life at the start of the run."""
    lr: float = Field(0.005, gt=0, le=100)
    """Step size of REINFORCE within a life."""
    survival: float = Field(0.25, gt=0, le=1)
    """The share that breeds."""
    parents: int = Field(4, ge=1, le=64)
    """A child is the mean of this many parents."""
    add_sigma: Positive = 0.5
    """Size of the mutation added to every gene, and of random genes."""
    permute_actions: bool = False
    """Shuffle the actions anew for each life, so that only learning can find out which is which."""

    def breeding(self) -> GaSettings:
        """Without elites, so that every gene of every child has had the same opportunity to change."""
        own = self.model_dump(include={"pop", "survival", "parents", "add_sigma"})
        plain = {
            "selection": "truncation",
            "crossover": "average",
            "add_rate": 1,
            "scale_rate": 0,
            "boost": 1,
        }
        return GaSettings.parse(own | plain | {"elites": 0})


class Erl(Evolution):
    """Evolutionary reinforcement learning: evolved goals teach an evolved actor within each life."""

    Settings = ErlSettings
    gym_defaults = {"steps": 1_000_000, "pop": 32, "eval.every": 5}
    continuous = False
    settings: ErlSettings
    arena: SeriesArena
    strategy: State[Lineages]

    def __init__(self, settings: ErlSettings, arena: SeriesArena, rng: np.random.Generator) -> None:
        self.condition = CONDITIONS[settings.condition]
        self.genome = Genome(arena.inputs, arena.actions, arena.mirror if settings.symmetric else None)
        maps = max(settings.maps, settings.final_maps or 0)
        size = settings.pop * (maps * _BYTES_AN_EPISODE + self.genome.size * _BYTES_A_GENE)
        check_memory(size, f"a population of {settings.pop:,}", "pop or maps")
        arena.prepare_series(settings.pop)
        self.random_player = None  # what is saved in place of a network, which cannot act at random
        if not self.condition.reads_genes:  # each run has other moves, so that runs are independent samples
            self.random_player = Random(arena.inputs, arena.actions, int(rng.integers(1 << 32)))
        super().__init__(settings, arena, rng, Lineages(settings.breeding(), self.genome, rng))

    def start_from(self, policy: Policy) -> None:
        if not self.condition.inherits:
            raise InputError(
                f"nothing is inherited under condition={self.settings.condition}; leave out --init"
            )
        if not isinstance(policy, Network) or policy.hidden:
            raise InputError("erl starts only from a network without hidden layers; give --init such a model")
        super().start_from(policy)

    def evaluate(self, asked: np.ndarray, progress: float) -> Generation:
        """Each genome lives one life. The generation's policies are the action networks at its end."""
        genomes = asked * self.condition.reads_genes  # with zero weights, all actions are equally likely
        actors, evaluators = stacked(self.genome.networks(genomes)), self.genome.evaluators(genomes)
        if self.settings.permute_actions:
            actors = permuted(actors, self.rng)
        series = self.arena.series(len(genomes), self.next_maps(len(genomes), progress))
        lr = self.settings.lr * self.condition.learns
        learned = live(series, actors, evaluators, lr, self.rng, self.whitening.standardise)
        if not np.isfinite(learned).all():
            raise Diverged("the learner diverged: a life's weights are not finite; lower lr or add_sigma")
        newborns, adults = self._frozen(actors), self._frozen(learned)
        episodes = series.episodes.view(np.recarray)
        last_quarter = episodes.score[:, -max(episodes.shape[1] // 4, 1) :]
        metrics = self._scores(newborns, adults, episodes) | {"late_score": last_quarter.mean()}
        return self.judged(adults, episodes, metrics)

    def select(self, fitness: np.ndarray) -> dict[str, float]:
        metrics = {f"constraint/{name}": rate for name, rate in self.strategy.rates(fitness).items()}
        if self.condition.inherits:
            self.strategy.tell(fitness)
        else:
            self.strategy = Lineages(self.strategy.settings, self.genome, self.rng)
        return metrics

    def candidates(self) -> list[Policy]:
        return [self.random_player] if self.random_player else super().candidates()

    def luckiest(self) -> Policy:
        return self.random_player or super().luckiest()

    def _frozen(self, actors: np.ndarray) -> Sequence[Policy]:
        return [self.whitening.fold(Network.from_layers([weights])) for weights in actors]

    def _scores(
        self, newborns: Sequence[Policy], adults: Sequence[Policy], episodes: np.recarray
    ) -> dict[str, float]:
        """Each action network is frozen at birth and at the end of life, and both play one new map."""
        if not self.condition.reads_genes:
            return dict.fromkeys(("birth_score", "life_score"), episodes.score.mean())
        maps = self.arena.new_maps(len(adults))[:, None]
        birth = self.arena.probe(newborns, maps).mean()
        life = self.arena.probe(adults, maps).mean() if self.condition.learns else birth
        return {"birth_score": birth, "life_score": life}
