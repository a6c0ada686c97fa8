"""What `crossy train --list` prints, as data and as text."""

import inspect
from collections.abc import Mapping
from typing import Any

from ai.cli.output import table
from ai.learners import LEARNERS, find_learner
from ai.training.config import resolve
from ai.training.layers import flatten, read_config
from ai.training.settings import RUN_FIELDS, setting_fields
from ai.wording import setting_text


def learners() -> tuple[dict[str, Any], str]:
    about = {name: (inspect.getdoc(find_learner(name)) or "").partition("\n")[0] for name in LEARNERS}
    text = table(["learner", ""], list(about.items()))
    return {"learners": about}, f"{text}\n\nAdd --algo NAME to see a learner's settings."


def settings(file: str | None, given: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    config = resolve(read_config(file, given), given)
    values = flatten(config.to_json())
    fields = (
        setting_fields(config.algorithm.Settings) | RUN_FIELDS | setting_fields(config.task_kind.Settings)
    )
    values |= flatten(config.task_settings.model_dump(mode="json"))
    listed = {
        name: {"default": values.get(name), "help": field.description or ""} for name, field in fields.items()
    }
    rows = [(name, setting_text(entry["default"]), entry["help"]) for name, entry in listed.items()]
    return {"algo": config.run.algo, "settings": listed}, table(["setting", "default", "help"], rows)
