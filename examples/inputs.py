"""Your own inputs: crossy train --algo cmaes --set inputs=near,examples/inputs.py:clear_runs"""

import numpy as np

from crossy import FEATURES

RUNS = {
    f"clear_{column}": [FEATURES.index(f"ahead{row}_{column}_safe") for row in (1, 2, 3)]
    for column in ("left1", "centre", "right1")
}


def clear_runs(observations):
    """For three columns: 1 if all three cells ahead are safe, which no linear policy can work out itself."""
    return {name: np.all(observations[:, cells] > 0, axis=1) for name, cells in RUNS.items()}
