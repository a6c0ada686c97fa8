"""Short videos for the top of the page."""

import io
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from ai.training.banks import bank
from ai.views.recording import frames
from ai.views.stages import stage_of
from ai.views.video import write_video
from ai.views.viewer import Entrant, Viewing
from ai.wording import score_text

_FPS = 15
_ALONE = Viewing(seconds=5, size=(280, 224))
_RACE = Viewing(seconds=20, size=(480, 360), speed=1.5)


class Clip(NamedTuple):
    title: str
    caption: str
    video: bytes
    is_race: bool

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> "Clip":
        """The start of the first `dev` map, played by one model or raced by several."""
        is_race, [seed] = len(entrants) > 1, bank("dev", 1).tolist()
        viewing, file = _RACE if is_race else _ALONE, io.BytesIO()
        stage = stage_of(entrants[0].task)
        with closing(stage.viewer(entrants, seed, viewing, viewing.size_or((0, 0)))) as viewer:
            write_video(file, frames(viewer, _FPS), _FPS)
        if is_race:
            caption = (
                f"The start of map {seed}, at {viewing.speed:g} times real speed. One map proves nothing."
            )
            return cls("The race", caption, file.getvalue(), True)
        score = viewer.episodes[0].score
        shown = str(score) if isinstance(score, int) else score_text(score)
        caption = f"The start of map {seed}, where it scores {shown}."
        return cls(entrants[0].name, caption, file.getvalue(), False)
