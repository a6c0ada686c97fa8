import numpy as np
import pytest

from ai.tasks.crossy.drills import LENGTH, RUN_UP, Drills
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
