"""What the game's tests share: players, scenes and look-ups by name."""

import numpy as np

import crossy
from crossy.rules import ACTION_NAMES, Action

PRESETS = ["default", "classic", "hard", "wide"]
SURVIVES = [crossy.FEATURES.index(f"survives_{name}") for name in ACTION_NAMES]


def careful_action(observation, rng):
    """A random action that is mostly survived and often up, so that play gets past the first rows."""
    survives = observation[SURVIVES] if observation.ndim == 1 else 1  # the grid does not say
    weights = np.array([4, 1, 1, 1, 2]) * np.where(survives > 0, 1, 0.01)
    return int(rng.choice(len(Action), p=weights / weights.sum()))


def grass(row, *trees):
    return {"row": row, "kind": "grass", "trees": list(trees)}


def moving(row, kind, speed, *movers):
    """A road, rail or log row with movers given as (centre, width)."""
    listed = [{"centre": centre, "width": width} for centre, width in movers]
    return {"row": row, "kind": kind, "speed": speed, "movers": listed}


def random_lane(row, rules, rng):
    """A lane that the generator need not be able to make: movers overlap, park or race."""
    kind = str(rng.choice(["grass", "lilies", "road", "rail", "logs"]))
    if kind in ("grass", "lilies"):
        board = np.arange(-rules.last_column, rules.last_column + 1)
        columns = board[rng.random(len(board)) < 0.4].tolist()
        return {"row": row, "kind": kind, "trees" if kind == "grass" else "pads": columns}
    speed = rng.uniform(-1, 1) * rng.choice([0, 0.1, 1], p=[0.1, 0.7, 0.2])
    wrap = rules.train_wrap if kind == "rail" and rng.random() < 0.5 else rules.wrap
    widest = rng.choice([4, 20], p=[0.9, 0.1])
    movers = [(rng.uniform(-wrap, wrap), rng.uniform(1, widest)) for _ in range(rng.integers(5))]
    return moving(row, kind, float(speed), *movers)


def random_scene(rules, rng):
    """A scene of random lanes, whose player has footing."""
    while True:
        row = int(rng.integers(-20, 400))
        lanes = [random_lane(at, rules, rng) for at in range(row - 8, row + 9)]
        x = rng.uniform(-rules.edge, rules.edge)
        scene = {
            "x": x if lanes[8]["kind"] == "logs" else float(int(x * 1.2)),
            "row": row,
            "furthest": row + int(rng.integers(3)),
            "idle": int(rng.integers(rules.idle_limit)),
            "last_action": int(rng.integers(5)),
            "lanes": lanes,
        }
        try:
            crossy.Game(rules, 0, scene)
        except crossy.InputError:
            continue
        return scene
