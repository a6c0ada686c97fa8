"""Every constraint holds in every observation: on maps under several rules, and in arbitrary scenes."""

from functools import cache

import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ai.analysis.trees.game.constraints import constraints, domain
from ai.analysis.trees.game.entries import SURVIVES
from ai.analysis.trees.game.proof import Prover
from crossy import FEATURES, Game, InputError, Rules

RULES = {
    "default": {},
    "classic": {"preset": "classic"},
    "hard": {"preset": "hard", "ramp_rows": 5},
    "eagle": {"eagle_seconds": 1},
    "slow": {"hop_ticks": 30, "arrival_tick": 30, "wait_min": 2, "edge": 4},
    "fast": {"hop_ticks": 5, "arrival_tick": 1, "wait_min": 20, "car_speed_max": 0.9, "log_speed_max": 0.5},
}


def column(observations, name):
    return observations[:, FEATURES.index(name)].astype(float)


@cache
def observed(rules):
    """Living players, who mostly pick among the actions that survive."""
    envs, generator = gymnasium.make_vec("crossy:Crossy-v0", 256, **RULES[rules]), np.random.default_rng(0)
    observations, seen = envs.reset(seed=0)[0], []
    for _ in range(250):
        survives = observations[:, [FEATURES.index(name) for name in SURVIVES]]
        actions = (survives + generator.random(survives.shape) + [0.3, 0, 0, 0, 0]).argmax(axis=1)
        observations, _, terminated, *_ = envs.step(actions)
        seen.append(observations[~terminated])
    return np.asfortranarray(np.concatenate(seen))


def broken(observations, rules):
    """The claims that some observation breaks."""
    known, counts, claims = constraints(rules), {}, []
    for name in {name for one in known for name in one.factors}:
        values, (low, high, is_flag) = column(observations, name), domain(name)
        if not (np.isin(values, [low, high]) if is_flag else (low <= values) & (values <= high)).all():
            claims.append(f"the domain of {name}")
        counts[name] = values == high if is_flag else values
    for claim, factors, most in known:
        if sum(factor * counts[name] for name, factor in factors.items()).max() > most + 1e-12:
            claims.append(claim)
    return claims


@pytest.mark.parametrize("rules", RULES)
def test_constraints_hold_on_maps(rules):
    assert broken(observed(rules), Rules(**RULES[rules])) == []


@pytest.mark.parametrize("rule", ["hop_ticks", "arrival_tick", "wait_min"])
@pytest.mark.parametrize("error", [-1, 1])
def test_a_bound_that_is_off_by_one_tick_is_noticed(rule, error):
    assert broken(observed("default"), Rules(**{rule: getattr(Rules(), rule) + error}))


@pytest.mark.parametrize("rules", ["default", "fast", "eagle"])
def test_no_real_avoidable_death_is_proved_away(rules):
    """Even in the box that holds just its observation, where the solver has the least room."""
    observations, prover = observed(rules), Prover(Rules(**RULES[rules]))
    survives = observations[:, [FEATURES.index(name) for name in SURVIVES]] > 0
    for action in range(len(SURVIVES)):
        deaths = observations[~survives[:, action] & survives.any(axis=1)]
        for death in deaths[:: len(deaths) // 15].tolist():
            box = {name: (value, value) for name, value in zip(FEATURES, death, strict=True)}
            assert prover.prove(action, box) is None


columns = st.lists(st.integers(-4, 4), max_size=9)
movers = st.fixed_dictionaries({"centre": st.floats(-12, 12), "width": st.floats(1, 8)})
lanes = st.one_of(
    st.fixed_dictionaries({"kind": st.just("grass"), "trees": columns}),
    st.fixed_dictionaries({"kind": st.just("lilies"), "pads": columns}),
    st.fixed_dictionaries(
        {
            "kind": st.sampled_from(["road", "rail", "logs"]),
            "speed": st.floats(-1, 1),
            "movers": st.lists(movers, max_size=4),
        }
    ),
)


@settings(
    max_examples=200, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.tuples(lanes, lanes, lanes), st.floats(-0.5, 0.5), st.sampled_from(list(RULES)))
def test_constraints_hold_in_any_scene(rows, offset, name):
    game, seen = Game(Rules(**RULES[name])), []
    listed = [lane | {"row": row} for row, lane in enumerate(rows, 9)]
    for x in range(-5, 6):
        try:
            game.reset(0, {"x": x + offset * (rows[1]["kind"] == "logs"), "row": 10, "lanes": listed})
        except InputError:  # no footing there
            continue
        seen.append(game.observe())
    if seen:
        assert broken(np.array(seen), game.rules) == []
