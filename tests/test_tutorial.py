"""The tutorial's commands, as they stand on its page, on tiny budgets."""

import re
import shlex
import shutil
from pathlib import Path

from ai.views.report.pictures import Picture
from crossy.render import Window, pygame

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
_TRAINING = "--steps 3000 --workers 1 --set pop=8 --set game.step_limit=30"
TINY = {  # added to each command; of two values for an option, the later one holds
    "play": "",
    "watch": "--seconds 0.2",
    "evaluate": "--maps 5 --workers 1",
    "report": "--maps 5",
    "train": f"{_TRAINING} --set eval.test_maps=5",
    "benchmark": f"{_TRAINING} --seeds 0,1 --eval-seeds 2",
}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_commands_run_and_make_the_files_that_the_page_names(cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Window, "show", lambda _: [pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)])
    # Of some fifty pictures, only those that the page shows are drawn.
    shown, draw = tuple(re.findall(r"images/([\w-]+)\.png", PAGE)), Picture.files
    monkeypatch.setattr(Picture, "files", lambda self: draw(self) if self.name.startswith(shown) else {})
    monkeypatch.setattr(Picture, "svg", lambda _: (b"", 1.0))
    shutil.copytree(ROOT / "examples", "examples")
    commands, printed = [shlex.split(line) for block in blocks("sh") for line in block.splitlines()], ""
    assert {words[1] for words in commands} == TINY.keys()
    for program, *words in commands:
        outcome = cli(*words, *TINY[words[0]].split())
        assert (program, outcome.status) == ("crossy", 0), outcome.err
        assert "not played" not in outcome.err
        printed += outcome.out
    for name in ("race.mp4", *re.findall(r"`(figures/[\w.-]+)`", PAGE)):
        assert Path(name).stat().st_size
    for name in set(shown) - {"overlay"}:
        assert list(Path().glob(f"*figures/{name}*.png"))
    for phrase in ("best_eval", "test_score", "(another action survived the last step)", "worst maps:"):
        assert phrase in PAGE and phrase in printed


def test_its_code_and_pictures_are_the_projects_own():
    [code] = blocks("python")
    assert code in (ROOT / "examples/inputs.py").read_text("utf-8")
    pictures = {ROOT / "docs" / name for name in re.findall(r"\((images/.+?)\)", PAGE)}
    assert pictures == set((ROOT / "docs/images").iterdir())
