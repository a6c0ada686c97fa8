"""What `crossy train --list` prints, as data and as text."""

import inspect
from collections.abc import Mapping
from typing import Any

from ai.cli.output import table
from ai.learners import LEARNERS, find_learner
from ai.training.config import SECTIONS, RunSettings, flatten, resolve
from ai.wording import setting_text


def learners() -> tuple[dict[str, Any], str]:
    about = {name: (inspect.getdoc(find_learner(name)) or "").partition("\n")[0] for name in LEARNERS}
    text = table(["learner", ""], list(about.items()))
    return {"learners": about}, f"{text}\n\nAdd --algo NAME to see a learner's settings."


def settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    config = resolve(given)
    values = flatten(config.to_json())
    schemas = [("", config.algorithm.Settings), ("", RunSettings)]
    schemas += [(f"{name}.", SECTIONS[name]) for name in ("eval", "checkpoint", "game")]
    listed = {
        prefix + name: {"default": values[prefix + name], "help": field.description or ""}
        for prefix, schema in schemas
        for name, field in schema.model_fields.items()
        if prefix + name in values
    }
    rows = [(name, setting_text(entry["default"]), entry["help"]) for name, entry in listed.items()]
    return {"algo": config.run.algo, "settings": listed}, table(["setting", "default", "help"], rows)
