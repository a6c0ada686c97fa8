"""Pictures of the last moment at which a life could have been saved."""

from ai.analysis.deaths import Death, Deaths
from ai.views.stage import Still
from crossy import Action
from crossy.render import Renderer, pixels, pose_at, pygame
from crossy.render.blocks import Colour
from crossy.render.models import WHITE
from crossy.render.panels import RED

_SIZE = (440, 300)
_ESCAPE = (0, 150, 80)  # dark enough to show on grass
_STEPS = {Action.UP: (0, 1), Action.DOWN: (0, -1), Action.LEFT: (-1, 0), Action.RIGHT: (1, 0)}
_ARROW = ((0.5, 0.13), (0.95, 0.13), (0.95, 0.36), (1.45, 0.0))  # one side: cells along it, and across it


def last_chances(deaths: Deaths, most: int) -> list[Still]:
    """Of deaths spread evenly over the maps, so that they are typical and not picked."""
    picked = [
        deaths[index * len(deaths) // min(most, len(deaths))] for index in range(min(most, len(deaths)))
    ]
    return [Still(pixels(_picture(death)), _caption(death)) for death in picked]


def _caption(death: Death) -> str:
    played, later = death.played.name.lower(), death.steps_before_death
    when = f"{later} step{'s' * (later > 1)} later" if later else "at once"
    escape = "No escape was found." if death.escape is None else f"{death.escape.name.capitalize()} escapes."
    kind = "Trap" if death.is_trap else "Blunder"
    place = f"{kind} on map {death.map}, step {death.step:,}"
    return f"{place}: it played {played}, and died {when} ({death.end}). {escape}"


def _picture(death: Death) -> pygame.Surface:
    game, surface = death.game(), pygame.Surface(_SIZE)
    pose, renderer = (
        pose_at(game.rules, game.player, game.player, int(game.player.tick)),
        Renderer(game.rules, _SIZE),
    )
    renderer.draw(surface, game, pose, hud=False)
    for row in renderer.rows():  # a still picture does not show which way things move
        if speed := game.lane(row).get("speed"):
            _draw_drift(surface, renderer.to_pixel(0, row)[1], speed)
    _draw_action(surface, renderer, pose.x, pose.row, death.played, RED)
    if death.escape is not None:
        _draw_action(surface, renderer, pose.x, pose.row, death.escape, _ESCAPE)
    return surface


def _draw_drift(surface: pygame.Surface, y: int, speed: float) -> None:
    tip = 5 if speed > 0 else -5
    for x in (10, 18, surface.width - 18, surface.width - 10):
        pygame.draw.lines(
            surface, WHITE, False, [(x - tip / 2, y - 5), (x + tip / 2, y), (x - tip / 2, y + 5)], 2
        )


def _draw_action(
    surface: pygame.Surface, renderer: Renderer, x: float, row: float, action: Action, colour: Colour
) -> None:
    """An arrow for a hop, and a ring for waiting."""
    if action == Action.WAIT:
        centre, radius = renderer.to_pixel(x, row, 0.4), 0.8 * renderer.projection.column
        pygame.draw.aacircle(surface, WHITE, centre, radius + 2, 9)
        pygame.draw.aacircle(surface, colour, centre, radius, 5)
        return
    right, up = _STEPS[action]
    outline = [*_ARROW, *((along, -across) for along, across in _ARROW[::-1])]
    points = [
        renderer.to_pixel(x + right * along + up * across, row + up * along + right * across, 0.3)
        for along, across in outline
    ]
    pygame.draw.polygon(surface, colour, points)
    pygame.draw.polygon(surface, WHITE, points, 2)
