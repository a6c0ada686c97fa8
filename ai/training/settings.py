"""The settings of a run that belong to neither its learner nor its task."""

from collections.abc import Collection
from typing import Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from ai.tasks.kinds import DEFAULT_ENV, TASKS
from ai.training.banks import BANK_SIZE, MAX_RUN_SEED
from crossy.errors import InputError, unknown
from crossy.schema import Schema

BUDGETS = ("steps", "seconds", "episodes")


class EarlierBudget(Schema):
    """The terms of a run until they were changed on resuming."""

    iterations: int = Field(ge=0)  # the last iteration under them
    steps: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)
    episodes: int | None = Field(None, ge=1)
    target: float | None = None
    every: int = Field(ge=1)  # eval.every


class RunSettings(Schema):
    algo: str = "neat"
    """The learner: a name from --list, or my.py:Class."""
    env: str = DEFAULT_ENV
    """The game, a Gymnasium id such as CartPole-v1 or module:Id, or my.py:make."""
    name: str | None = Field(None, max_length=200)
    """A label for the run."""
    seed: int = Field(0, ge=0, le=MAX_RUN_SEED)
    """Decides the training maps and all other chance."""
    steps: int | None = Field(None, ge=1, le=10**15)
    """Budget: training steps."""
    seconds: float | None = Field(None, gt=0)
    """Budget: seconds of training."""
    episodes: int | None = Field(None, ge=1, le=10**15)
    """Budget: games, or for a population, candidates evaluated."""
    target: float | None = None
    """Stop early once the validation mean reaches this."""
    reward: str | None = None
    """Your own reward, as my.py:function."""
    init: str | None = None
    """A model to start from."""
    earlier_budgets: tuple[EarlierBudget, ...] = ()
    """Written on resuming with another budget, so that the config still reproduces the run."""


class EvalSettings(Schema):
    every: int = Field(10, ge=1)
    """Iterations from one validation to the next."""
    maps: int = Field(100, ge=40, le=BANK_SIZE)
    """Maps of the validation bank."""
    test_maps: int = Field(200, ge=2, le=BANK_SIZE)
    """Maps of the test bank, played once at the end."""
    keep: Literal["validated", "luckiest"] = "validated"
    """Save the best validated policy, or, to see what the gate is worth, that of the best single episode."""


class CheckpointSettings(Schema):
    seconds: float = Field(20.0, ge=0)
    """Seconds from one checkpoint to the next; 0 saves every iteration."""
    keep: int = Field(3, ge=1, le=10_000)
    """How many checkpoints to keep."""


SECTIONS: dict[str, type[Schema]] = {"eval": EvalSettings, "checkpoint": CheckpointSettings}


def setting_fields(schema: type[Schema], prefix: str = "") -> dict[str, FieldInfo]:
    """A schema's fields by the names that --set takes: those of a nested schema as `outer.inner`."""
    fields: dict[str, FieldInfo] = {}
    for name, field in schema.model_fields.items():
        nested = field.annotation
        if isinstance(nested, type) and issubclass(nested, Schema):
            fields |= setting_fields(nested, f"{prefix}{name}.")
        else:
            fields[prefix + name] = field
    return fields


RUN_FIELDS = setting_fields(RunSettings) | {
    name: field
    for part, schema in SECTIONS.items()
    for name, field in setting_fields(schema, f"{part}.").items()
}
# Every setting that is not a learner's, on whatever task.
TRAINER_NAMES = (
    *RUN_FIELDS,
    *dict.fromkeys(name for kind in TASKS for name in setting_fields(kind.Settings)),
)

# For each setting, what Stable-Baselines3, CleanRL and other libraries call it. The first that exists wins.
_OTHER_NAMES = {
    "n_step": "n_steps nstep",
    "rollout": "n_steps num_steps nsteps train_freq train_frequency rollout_length",
    "steps": "total_timesteps timesteps n_timesteps total_steps",
    "lr": "learning_rate lrate_init step_size",
    "entropy": "ent_coef entropy_coef",
    "value_weight": "vf_coef value_coef",
    "hidden": "net_arch hidden_size hidden_sizes hidden_layers layers",
    "envs": "n_envs num_envs",
    "batch": "batch_size minibatch_size",
    "epochs": "n_epochs update_epochs num_epochs",
    "clip": "clip_range clip_coef",
    "gamma": "discount",
    "gae_lambda": "lambda lam",
    "buffer": "buffer_size replay_size",
    "target_every": "target_update_interval target_network_frequency",
    "replay_ratio": "gradient_steps",
    "explore": "exploration_fraction",
    "final_epsilon": "exploration_final_eps end_e",
    "pop": "pop_size popsize population population_size",
    "sigma": "sigma0 sigma_init std_init",
    "add_node": "node_add_prob",
    "add_link": "conn_add_prob",
    "threshold": "compatibility_threshold",
    "stagnation": "max_stagnation",
    "frames": "frame_stack n_stack",
}


def unknown_setting(name: str, known: Collection[str]) -> InputError:
    """The error for a setting that does not exist. Another library's name leads to ours, or to no guess."""
    meant = [own for own, others in _OTHER_NAMES.items() if name.lower() in others.split()]
    for own in meant:
        if own in known:
            return InputError(f"unknown setting {name!r}; did you mean {own!r}? `--list` gives its meaning")
    return unknown("setting", name, known, guess=not meant)
