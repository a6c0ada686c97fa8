"""Why a player dies in the game: by a blunder, or in a trap; and what its last chance was.

It works from the actions that were really played, so the player may have memory or play by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ai.analysis.escapes import LAST_CHANCE, NOT_FOUND, Workspace, find_last_chances
from ai.training.evaluation import Evaluation
from crossy import Action, Game
from crossy.features import ROWS_AHEAD
from crossy.rules import DEATHS, END_NAMES
from crossy.state import PLAYER

DEATH_COLUMNS = ("death", "last_chance", "played", "escape")
_DEATHS_A_CALL = 256  # of compiled code, which Ctrl-C cannot interrupt


@dataclass(frozen=True)
class Death:
    """One lost life. Its last chance is the last step on which another action would have saved it."""

    map: int
    score: int
    end: str
    is_trap: bool  # no action survived the last step; otherwise it is a blunder
    step: int  # of the last chance, counted from 1
    steps_before_death: int  # 0 if the last chance was the fatal step itself
    played: Action
    escape: Action | None  # None if the search found none; the rest then describes the fatal step
    _moment: Any = field(repr=False, compare=False)
    _task: Any = field(repr=False, compare=False)

    def game(self) -> Game:
        """A new game that stands at the last chance, before its action."""
        game = self._task.game(self.map)
        game.build_to(int(self._moment["furthest"]) + ROWS_AHEAD)
        built = game.player.built
        game.players[0] = self._moment
        game.player.built = built
        return game

    def columns(self) -> tuple[Any, ...]:
        """`DEATH_COLUMNS`, for a table of episodes."""
        kind = "trap" if self.is_trap else "blunder"
        if self.escape is None:
            return kind, None, None, None
        return kind, self.step, self.played.name.lower(), self.escape.name.lower()


class Deaths(Sequence[Death]):
    """The deaths in an evaluation whose episodes hold their endings, in the order of its episodes."""

    def __init__(self, evaluation: Evaluation) -> None:
        parts = list(evaluation.by_rules.values()) or [evaluation]
        self._tasks, self._episodes = [part.task for part in parts], evaluation.episodes
        self.places = _places_of_deaths(self._episodes)  # among the episodes
        moments, chances = zip(*map(_last_chances, parts), strict=True)
        self._moments = np.concatenate(moments, dtype=PLAYER)
        self._chances = np.concatenate(chances, dtype=LAST_CHANCE)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        place, moment, chance = self.places[index], self._moments[index], self._chances[index]
        episode = self._episodes[place]
        step = int(moment["steps"]) + 1
        return Death(
            map=int(episode["map"]),
            score=int(episode["score"]),
            end=END_NAMES[episode["end"]],
            is_trap=bool(chance["is_trap"]),
            step=step,
            steps_before_death=int(episode["steps"]) - step,
            played=Action(chance["played"]),
            escape=None if chance["escape"] == NOT_FOUND else Action(chance["escape"]),
            _moment=moment,
            _task=self._tasks[place * len(self._tasks) // len(self._episodes)],
        )

    @property
    def traps(self) -> int:
        return int(self._chances["is_trap"].sum())

    @property
    def blunders(self) -> int:
        return len(self) - self.traps

    def summary(self) -> str:
        if not len(self):
            return "no deaths"
        text = (
            f"{_count(len(self), 'death')}: {_count(self.blunders, 'blunder')} (another action survived "
            f"the last step) and {_count(self.traps, 'trap')} (none did)"
        )
        is_found = self._chances["is_trap"] & (self._chances["escape"] != NOT_FOUND)
        leads = (self._episodes["steps"][self.places] - self._moments["steps"] - 1)[is_found]
        if len(leads):
            usual = _count(int(np.percentile(leads, 50, method="lower")), "step")
            text += f"\nin traps, the last chance to escape came {usual} before the fatal one"
            text += f" (median; at most {leads.max()})" if len(leads) > 1 else ""
        if unknown := self.traps - len(leads):
            text += f"\nfor {_count(unknown, 'trap')}, the search of the last steps found no escape"
        return text


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _places_of_deaths(episodes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isin(episodes["end"], list(DEATHS)))


def _last_chances(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """For each death, the player at the last chance, and its `LAST_CHANCE`."""
    task: Any = evaluation.task  # the game, or a wrapped one
    episodes, places = evaluation.episodes, _places_of_deaths(evaluation.episodes)
    moments, actions = episodes["last_moment"][places].view(PLAYER), episodes["last_actions"][places]
    counts = episodes["steps"][places] - moments["steps"]
    chances, work = np.zeros(len(places), LAST_CHANCE), Workspace.for_history(actions.shape[1])
    has_scene = task.scene is not None  # only Python lays a scene over a map, so each death then needs a call
    size = 1 if has_scene else _DEATHS_A_CALL
    for first in range(0, len(places), size):
        game, part = task.game(int(moments["map"][first])), slice(first, first + size)
        board = game.packed_rules, game.players, game.lanes, has_scene
        find_last_chances(*board, moments[part], actions[part], counts[part], work, chances[part])
    return moments, chances
