"""The closing comparison: the winner beside the defaults, on seeds and test maps that nothing has used."""

import logging
from dataclasses import dataclass
from itertools import count, islice

from ai.errors import RunError
from ai.experiments.runner import Runner, failure_text
from ai.experiments.tuning.folder import BEST, FinalRun, TuningStudy
from ai.experiments.tuning.spaces import varied
from ai.experiments.tuning.trials import Trial, run_final
from ai.stats import paired
from ai.training.banks import BANK_SIZE, BANKS, MAX_RUN_SEED
from crossy.errors import InputError

log = logging.getLogger("crossy")


@dataclass(frozen=True)
class FinalTest:
    """Test scores of runs on new seeds, one of each kind for each seed."""

    seeds: list[int]
    tuned: list[float]
    defaults: list[float]
    gain: float  # the mean of the differences
    gain_ci95: tuple[float, float]  # NaN for one seed, or for differences that never varied
    maps: tuple[int, int]  # the first and the last


def final_test(study: TuningStudy, winner: Trial, runner: Runner) -> FinalTest:
    """An earlier winner's test may be why the search went on, so its seeds and maps are not used again."""
    earlier = [final for final in study.finals if final.winner != winner.number]
    maps = study.base.eval.test_maps
    used_maps, used_seeds = maps * len({final.winner for final in earlier}), {final.seed for final in earlier}
    if used_maps + maps > BANK_SIZE:
        raise InputError(f"earlier winners of {study.path} have used up the test maps; add --no-test")
    following = ((study.base.run.seed + step) % (MAX_RUN_SEED + 1) for step in count(1))
    seeds = list(islice((seed for seed in following if seed not in used_seeds), study.plan.final_seeds))
    sides = {winner.number: winner.settings, None: {}}
    scores = {(one.trial, one.seed): one.test_score for one in study.finals if one.winner == winner.number}
    jobs = {
        (side, seed): (varied(study.base, settings | {"seed": seed}), study.init, used_maps)
        for seed in seeds
        for side, settings in sides.items()
        if (side, seed) not in scores
    }
    if jobs:
        log.info("Training the winner and the defaults on %d new seeds, for the test maps", len(seeds))
    for (side, seed), future in runner.completed(run_final, jobs):
        if error := future.exception():
            who = "defaults" if side is None else "winner"
            raise RunError(
                f"the {who} failed on seed {seed}: {failure_text(error)}; "
                f"the search itself is whole, with its winner in {study.path / BEST}"
            )
        scores[side, seed] = future.result()
        study.finals.append(FinalRun(winner=winner.number, trial=side, seed=seed, test_score=future.result()))
        study.save()
    tuned, defaults = ([scores[side, seed] for seed in seeds] for side in sides)
    gain, first = paired(tuned, defaults), BANKS["test"] + used_maps
    return FinalTest(seeds, tuned, defaults, gain.mean, (gain.low, gain.high), (first, first + maps - 1))
