"""Settings and rules in words, alike in commands, tables and reports."""

from collections.abc import Mapping
from typing import Any


def setting_text(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(setting_text, value)) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def rules_note(rules: Mapping[str, Any]) -> str:
    """What to add to a score that was not made on the default rules."""
    changes = " ".join(f"game.{name}={setting_text(value)}" for name, value in rules.items())
    return f"; not on the default rules: {changes}" if rules else ""
