"""Several players on one map at once. They do not meet: each plays its own copy of the game."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase

from ai.views.game.playback import Playback
from ai.views.game.replays import SavedGame, following_map
from ai.views.viewer import Size, Viewer, Viewing
from crossy.render import Pose, Renderer, draw_text, pygame
from crossy.render.figures import FOOTING, player_figures
from crossy.render.models import DARK, WHITE
from crossy.render.panels import BLUE, GOLD, GREEN, GREY, RED, shade
from crossy.rules import END_NAMES, TICKS_PER_SECOND

_COLOURS = (GOLD, BLUE, RED, GREEN, (205, 140, 255), (255, 150, 60), (255, 170, 210), WHITE)


class RaceViewer(Viewer):
    """The camera follows the leader. `play_map` gives each player's episode on a map."""

    episodes: list[SavedGame]

    def __init__(
        self,
        names: Sequence[str],
        play_map: Callable[[int], list[SavedGame]],
        seed: int,
        viewing: Viewing,
        size: Size,
    ) -> None:
        super().__init__(viewing)
        self._names, self._play_map, self.size = names, play_map, size
        self.episodes = play_map(seed)
        viewing.check_start(self._length)
        self.restart()

    @property
    def finished(self) -> bool:
        return all(playback.finished for playback in self.playbacks)

    @property
    def status(self) -> str:
        return f"map {self.episodes[0].map}"

    def restart(self) -> None:
        self._renderer = Renderer(self.episodes[0].rules, self.size)
        self.playbacks = [Playback(episode.level, episode) for episode in self.episodes]
        self.play_on(self.viewing.beginning(self._length))

    def next_map(self) -> None:
        self.episodes = self._play_map(following_map(self.episodes[0].map))
        self.restart()

    def play_on(self, seconds: float) -> None:
        for playback in self.playbacks:
            playback.advance_to(playback.tick + seconds * TICKS_PER_SECOND)

    def draw(self, surface: pygame.Surface) -> None:
        poses = [playback.pose() for playback in self.playbacks]
        everyone = range(len(poses))
        racing = [index for index in everyone if not self.playbacks[index].finished]
        racing = racing or [max(everyone, key=lambda index: self.episodes[index].ticks)]
        leader = max(racing, key=lambda index: poses[index].row)
        game = self.playbacks[leader].game
        others = [
            figure
            for pose in (poses[index] for index in racing if index != leader)
            for figure in player_figures(pose, FOOTING.get(game.lane(round(pose.row))["kind"], 0.0), False)
        ]
        self._renderer.draw(surface, game, poses[leader], hud=False, marks=others)
        self._draw_badges(surface, {index: poses[index] for index in racing})
        self._draw_standings(surface, poses)

    @property
    def _length(self) -> float:
        return max(episode.seconds for episode in self.episodes)

    @property
    def _line(self) -> int:
        """The height of a line of text, in pixels."""
        return max(min(self.size) // 21, 12)

    def _draw_badges(self, surface: pygame.Surface, poses: dict[int, Pose]) -> None:
        """Over each chicken, or at the bottom edge if it has fallen out of the picture."""
        taken: list[pygame.Rect] = []
        for index, pose in poses.items():
            place = pygame.Rect(0, 0, self._line, self._line)
            place.midbottom = self._renderer.to_pixel(pose.x, pose.row, pose.height + 1.5)
            place.clamp_ip(surface.get_rect())
            while place.collidelist(taken) >= 0:
                place.y -= 2
            taken.append(place)
            self._draw_badge(surface, index, place.center)

    def _draw_standings(self, surface: pygame.Surface, poses: list[Pose]) -> None:
        line, size = self._line, round(0.75 * self._line)
        longest = max(map(len, self._names))
        panel = pygame.Rect(6, 6, (6 + 0.38 * longest) * line, (len(poses) + 0.3) * line)
        shade(surface, panel)
        for place, index in enumerate(sorted(range(len(poses)), key=lambda index: -poses[index].score)):
            pose, y = poses[index], panel.top + (place + 0.65) * line
            colour = GREY if pose.end else WHITE
            self._draw_badge(surface, index, (panel.left + 0.7 * line, y))
            draw_text(
                surface, self._names[index], (panel.left + 1.4 * line, y), size, colour, "midleft", None
            )
            score = f"{END_NAMES[pose.end]}  {pose.score}" if pose.end else str(pose.score)
            draw_text(surface, score, (panel.right - 0.3 * line, y), size, colour, "midright", None)

    def _draw_badge(self, surface: pygame.Surface, index: int, centre: tuple[float, float]) -> None:
        pygame.draw.aacircle(surface, DARK, centre, 0.48 * self._line)
        pygame.draw.aacircle(surface, _COLOURS[index], centre, 0.4 * self._line)
        draw_text(surface, ascii_uppercase[index], centre, round(0.7 * self._line), DARK, "center", None)
