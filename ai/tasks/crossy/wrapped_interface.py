"""What a policy reads of a wrapped game whose spaces are the game's."""

from typing import Any, Self

from ai.tasks.crossy.interface import GameInterface
from ai.tasks.gymnasium.options import EnvOptions


class WrappedInterface(GameInterface):
    """The game's, and how the environment was made."""

    made_with: EnvOptions

    @classmethod
    def describes(cls, stored: dict[str, Any]) -> bool:
        return "rules" in stored and "made_with" in stored

    @classmethod
    def of(cls, interface: GameInterface, made_with: EnvOptions) -> Self:
        fields = {name: getattr(interface, name) for name in GameInterface.model_fields}
        wrapped = cls(**fields, made_with=made_with)
        wrapped._functions = interface._functions
        return wrapped

    def whole(self) -> Self:
        return self.of(super().whole(), self.made_with)

    def settings(self) -> dict[str, Any]:
        """On the game itself the rules apply, and on the wrapped one the keywords."""
        return super().settings() | self.made_with.rule_changes

    def input_settings(self) -> dict[str, Any]:
        return super().input_settings() | self.made_with.rule_changes
