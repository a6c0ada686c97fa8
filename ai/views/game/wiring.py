"""A picture of a NEAT graph at work: inputs to the left, actions to the right."""

import numpy as np

from ai.policies.graph import Graph
from ai.tasks.crossy.interface import GameInterface
from ai.tasks.crossy.task import GameTask
from ai.tasks.model import Model
from ai.views.graph_layout import lay_out
from ai.views.influence import NodeReader, link_influences, typical_inputs
from crossy import InputError
from crossy.render import draw_text, pygame
from crossy.render.panels import BACKGROUND, BLUE, GOLD, GREY, RED, RULE
from crossy.rules import ACTION_NAMES

PANEL_WIDTH = 380
_TOP, _LINE, _LEFT, _RIGHT = 48, 14, 150, PANEL_WIDTH - 62  # pixels
_MOST_HIDDEN, _MOST_LINKS = 14, 300


class Wiring:
    """Shows the nodes with the strongest links, as many as fit."""

    def __init__(self, model: Model | None, height: int) -> None:
        if model is None or not isinstance(model.policy, Graph):
            raise InputError("--network draws the graphs that NEAT grows; give such a model, or leave it out")
        assert isinstance(model.interface, GameInterface)
        self._graph, self._interface = model.policy, model.interface
        self._first_action = self._graph.nodes - self._graph.actions
        self._reader = NodeReader(self._graph)
        influences = link_influences(
            self._graph, typical_inputs(self._graph, GameTask(model.interface, None))
        )
        places, self._links = lay_out(
            self._graph, influences, (height - _TOP) * 4 // 5 // _LINE, _MOST_HIDDEN, _MOST_LINKS
        )
        self._places = {
            node: (_LEFT + across * (_RIGHT - _LEFT), _TOP + down * (height - _TOP - 6))
            for node, (across, down) in places.items()
        }
        self._background = pygame.Surface((PANEL_WIDTH, height))
        self._draw_links()

    def activity(self, observation: np.ndarray) -> np.ndarray:
        """The value of each node."""
        return self._reader.values(self._interface.read(observation.reshape(1, -1)))[0]

    def draw(self, surface: pygame.Surface, observation: np.ndarray, action: int) -> None:
        surface.blit(self._background)
        values = self.activity(observation).tolist()
        for node, place in self._places.items():
            if node < self._first_action:
                pygame.draw.aacircle(surface, _tone(RULE, values[node]), place, 5)
            else:
                colour = GOLD if node - self._first_action == action else GREY
                pygame.draw.aacircle(surface, colour if colour == GOLD else RULE, place, 8)
                name = ACTION_NAMES[node - self._first_action]
                draw_text(surface, name, (place[0] + 13, place[1]), 14, colour, "midleft", None)

    def _draw_links(self) -> None:
        graph, places, picture, shown = self._graph, self._places, self._background, self._links
        picture.fill(BACKGROUND)
        for source, target, influence in shown:
            colour = _tone(
                BACKGROUND, np.sign(influence) * 0.15 + 0.85 * influence / abs(shown[-1].influence)
            )
            pygame.draw.aaline(picture, colour, places[source], places[target])
        for node, name in enumerate([*self._interface.inputs, "bias"]):
            if node in places:
                draw_text(picture, name, (_LEFT - 10, places[node][1]), 12, GREY, "midright", None)
        title = f"{len(shown):,} of {len(graph.weights):,} links; hidden nodes: {graph.hidden:,}"
        draw_text(picture, title, (12, 10), 15, outline=None)
        draw_text(picture, "blue is positive, red is negative", (12, 28), 12, GREY, outline=None)


def _tone(neutral: tuple[int, int, int], value: float) -> pygame.Color:
    return pygame.Color(neutral).lerp(BLUE if value > 0 else RED, min(abs(value), 1))
