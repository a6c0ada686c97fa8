"""The settings of a run that belong to neither its learner nor its task."""

from typing import Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from ai.tasks.kinds import DEFAULT_ENV, TASKS
from ai.training.banks import BANK_SIZE, MAX_RUN_SEED
from crossy.schema import Schema

BUDGETS = ("steps", "seconds", "episodes")


class RunSettings(Schema):
    algo: str = "neat"
    """The learner: a name from --list, or my.py:Class."""
    env: str = DEFAULT_ENV
    """The game, or a Gymnasium id such as CartPole-v1 or module:Id."""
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
