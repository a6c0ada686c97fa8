"""How the game is shown."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np

from ai.analysis.evaluation import AnalysedEvaluation
from ai.tasks.crossy.episodes import lost_by_lane
from ai.tasks.crossy.wrapped import WrappedGameTask
from ai.tasks.model import Model
from ai.views.game.board import SPOTS
from ai.views.game.last_chances import last_chances
from ai.views.game.race import RaceViewer
from ai.views.game.replays import Level, SavedGame
from ai.views.game.viewer import GameViewer
from ai.views.stage import Spot, Stage, Still, Tally
from ai.views.viewer import Entrant, Size, Viewer, Viewing
from crossy.rules import KIND_NAMES


class GameStage(Stage):
    score_name = "row"
    shows_training = True

    def viewer(self, entrants: Sequence[Entrant], seed: int, viewing: Viewing, size: Size) -> Viewer:
        if len(entrants) == 1:
            play_map = partial(self.record, entrants[0])
            return GameViewer(play_map(seed), viewing, size, self.insides(entrants[0], viewing), play_map)
        viewing.refuse_insides("a race shows no model's insides")
        names = [entrant.tag(22) for entrant in entrants]
        return RaceViewer(
            names, lambda seed: [self.record(one, seed) for one in entrants], seed, viewing, size
        )

    def record(self, entrant: Entrant, seed: int) -> SavedGame:
        return SavedGame.record(Level.of(entrant.task, seed), entrant.model)

    def insides(self, entrant: Entrant, viewing: Viewing) -> Model | None:
        """The model, if its inputs and values can be drawn over the game."""
        return entrant.model

    def tallies(self, episodes: np.ndarray) -> list[Tally]:
        return [
            Tally("end-lanes", "Where episodes are lost", "lost episodes", KIND_NAMES, lost_by_lane(episodes))
        ]

    def spot(self, input_name: str) -> Spot | None:
        return SPOTS.get(input_name)

    def last_chances(self, evaluation: AnalysedEvaluation, most: int) -> tuple[str, list[Still]]:
        deaths = evaluation.deaths
        if not deaths:
            return "", []
        summary = deaths.summary().replace("\n", "; ")
        return f"On {len(evaluation.episodes):,} dev maps, {summary}.", last_chances(deaths, most)


class WrappedGameStage(GameStage):
    """It shows the actions that got through the wrappers to the game itself."""

    shows_training = False

    def record(self, entrant: Entrant, seed: int) -> SavedGame:
        assert isinstance(entrant.task, WrappedGameTask)
        with closing(entrant.task):
            rules, own_map, scene, actions = entrant.task.played_game(entrant.model, seed)
        level = Level(rules, own_map, scene)
        game = level.game()
        for action in actions:
            game.step(action)
        return SavedGame.of(level, game, actions)

    def insides(self, entrant: Entrant, viewing: Viewing) -> None:
        viewing.refuse_insides("a wrapper may change what the model sees")
