"""How long NEAT's species last, from finished runs' logs: python perf/species.py RUN_FOLDER ..."""

import sys
from pathlib import Path

import numpy as np
from timing import show

from ai.learners.neat.strategy import LISTED_SPECIES
from ai.storage.metrics import read_metrics

OLD = 20  # generations


def main(*runs: str) -> None:
    for run in runs:
        log = read_metrics(Path(run))
        ids, sizes = (
            np.column_stack([log[f"species_{what}/{rank + 1}"] for rank in range(LISTED_SPECIES)])
            for what in ("id", "size")
        )
        born: dict[float, int] = {}
        is_old = np.zeros(ids.shape, bool)
        for generation, rank in np.argwhere(~np.isnan(ids)):
            is_old[generation, rank] = generation - born.setdefault(ids[generation, rank], generation) >= OLD
        late = slice(len(ids) // 2, None)
        share = sizes[late][is_old[late]].sum() / np.nansum(sizes[late])
        alive = is_old[late].sum(axis=1).mean()
        show(
            f"{run}: {len(born)} species in {len(ids)} generations",
            f"second half: {share:.0%} of the genomes in {alive:.1f} species of {OLD} generations or more",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
