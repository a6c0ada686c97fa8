import numpy as np
import pytest

from ai.tasks.crossy.drills import LENGTH, RUN_UP, Drills
from ai.training.config import resolve
from ai.training.loop import Training
from crossy import End
from crossy.state import PLAYER


@pytest.mark.parametrize(("again", "maps"), [(0, {10}), (0.5, {10, 12})])
def test_drills_start_shortly_before_deaths(again, maps):
    drills, players = Drills(games=3, count=1, again=again, step_limit=1500, seed=0), np.zeros(3, PLAYER)
    players["map"] = [10, 11, 12]
    for row in range(40):
        players["row"] = row
        drills.before_step(players)
    for _ in range(20):
        drills.started[:] = 0
        drills.after_endings(np.arange(3), np.array([End.CAR, End.IDLE, End.CAR]))
    starts = drills.draw(200)
    assert set(starts["map"]) == maps
    assert 40 - RUN_UP[1] <= starts["row"].min() < starts["row"].max() <= 40 - RUN_UP[0]
    assert set(starts["steps"]) == {1500 - LENGTH}


def test_a_drill_starts_at_its_recorded_moment():
    """Its first observation is one that a whole episode gave, on the same map at the same tick."""
    batch = Training(resolve({"algo": "es"})).arena.environments(8, drills=0.5)
    rng, seen, checked = np.random.default_rng(0), {}, 0

    def moment(game):
        return batch.players[["map", "tick", "row", "x"]][game].item()

    for _ in range(400):
        seen |= {moment(game): batch.observations[game].copy() for game in range(4)}
        step = batch.step(rng.choice(5, 8, p=[0.5, 0.05, 0.1, 0.1, 0.25]))
        for game in 4 + np.flatnonzero((step.terminated | step.truncated)[4:]):
            if batch.players["tick"][game]:
                np.testing.assert_array_equal(batch.observations[game], seen[moment(game)])
                checked += 1
    assert checked > 20
