"""Videos, races, and players and environments other than the usual ones."""

from pathlib import Path

import av
import gymnasium
import numpy as np
import pytest

import ai
from ai.policies.network import Network
from ai.tasks.crossy.interface import GameInterface
from ai.training.evaluation import prepare_alike
from ai.views.stages import stage_of
from ai.views.video import write_video
from ai.views.viewer import Entrant, Viewing
from crossy import Action, Rules
from crossy.render import pixels, pygame

SHORT = {"seconds": 0.2, "size": (130, 120)}
WRAPPED = """
import gymnasium

def make(**keywords):
    game = gymnasium.make("crossy:Crossy-v0", **keywords)
    return gymnasium.wrappers.TransformAction(game, lambda action: 0, game.action_space)
"""


def decoded(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)], video.duration / 1e6


def viewer_of(*names, env=None, **options):
    entrants = [Entrant(name, *one) for name, one in zip(names, prepare_alike(names, env), strict=True)]
    return stage_of(entrants[0].task).viewer(entrants, 3, Viewing(**options), (300, 200))


def drawn(viewer):
    surface = pygame.Surface(viewer.size, depth=32)
    viewer.draw(surface)
    return pixels(surface)


def test_a_video_holds_each_frame_in_its_colours():
    frames = [pygame.Surface((101, 97)) for _ in range(6)]
    for index, frame in enumerate(frames):
        frame.fill((40 * index, 200, 250 - 50 * index))
    with Path("a.mp4").open("wb") as file:
        write_video(file, frames, 12)
    pictures, seconds = decoded("a.mp4")
    assert seconds == pytest.approx(0.5)
    assert abs(np.int64(pictures) - [pixels(frame)[:96, :100] for frame in frames]).max() <= 8


@pytest.mark.parametrize("words", ["--gif x.mp4", "--video x.gif", "--gif m", "--video m"])
def test_a_recording_has_the_format_of_its_name_and_replaces_no_model(cli, words):
    ai.load("reflex").save("m")
    cli("watch", "m", *words.split()).assert_refused(words.split()[1])
    assert [path.name for path in Path().iterdir()] == ["m"] and ai.load("m").about["algo"] == "reflex"


def test_a_race_is_on_one_map_and_on_nobodys_own_rules():
    reflex = ai.load("reflex")
    ai.Model(reflex.policy, reflex.interface.under(Rules(step_limit=3))).save("short.npz")
    race = ai.watch("short.npz", compare=["forward", "forward"], map=7, video="a.mp4", **SHORT)
    assert list(race) == ["short.npz", "forward", "forward (3)"]
    scores = [ai.evaluate(name, [7], workers=1).mean for name in ("reflex", "forward", "forward")]
    assert [episode.score for episode in race.values()] == scores and scores[0] > 3


def test_a_lone_rival_races_the_champion():
    assert list(ai.watch(compare=["forward"], gif="a.gif", **SHORT)) == ["champion", "forward"]


def test_a_race_lasts_until_its_last_player_is_done():
    viewer = viewer_of("forward", "reflex")
    first, last = (episode.seconds for episode in viewer.episodes)
    viewer.advance(first + 2)
    assert first + 2 < last and not viewer.finished
    before = drawn(viewer)
    viewer.advance(last)
    assert viewer.finished and (drawn(viewer) != before).any()


def test_an_agent_with_memory_is_asked_once_a_step():
    class Counter:
        def reset(self):
            self.steps = 0

        def act(self, observations):
            self.steps += 1
            return [Action.LEFT if self.steps % 2 else Action.RIGHT]

    agent = Counter()
    episode = ai.watch(agent, settings={"game.step_limit": 4}, gif="a.gif", overlay=True, **SHORT)
    assert episode.actions == (Action.LEFT, Action.RIGHT) * 2 and agent.steps == 4


@pytest.mark.parametrize("inputs", ["grid", "few,my.py:fn"])
def test_models_of_other_inputs_play_as_they_are_scored(cli, inputs):
    Path("my.py").write_text("def fn(seen):\n    return {'mine': seen[:, 0]}")
    interface = GameInterface.reading(inputs, Rules(step_limit=20))
    weights = np.random.default_rng(1).normal(size=(len(interface.inputs) + 1, 5))
    ai.Model(Network.from_layers([weights]), interface).save("m.npz")
    settings = {"inputs": "my.py:fn"} if ":" in inputs else {}
    if settings:
        cli("watch", "m.npz", "--gif", "a.gif").assert_refused("--set inputs=my.py:fn")
    shown = ai.watch("m.npz", settings=settings, gif="a.gif", overlay=True, **SHORT)
    [scored] = ai.evaluate("m.npz", [0], settings=settings, workers=1).episodes
    assert np.bincount(shown.actions, minlength=5).tolist() == scored["actions"].tolist()


def test_a_wrapped_game_shows_the_actions_that_reach_it():
    Path("my.py").write_text(WRAPPED)
    shown = ai.watch("champion", env="my.py:make", map=2, video="a.mp4", **SHORT)
    assert shown == ai.watch("forward", map=2, video="b.mp4", **SHORT)
    assert Path("a.mp4").read_bytes() == Path("b.mp4").read_bytes()


def test_another_environment_is_shown_in_its_own_pictures_and_words(cli):
    outcome = cli("watch", "random", "--env", "CartPole-v1", "--video", "a.mp4", "--fps", 50)
    steps = round(ai.evaluate("random", [0], env="CartPole-v1", workers=1).mean)
    assert outcome.out.startswith(f"map 0: score {steps}.0 (terminated) after {steps} steps")
    pictures, _ = decoded("a.mp4")
    assert abs(len(pictures) - steps - 51) <= 1  # the first picture, one a step, and a second of the last
    env = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    env.reset(seed=0)
    assert pictures[0][30:-10].mean() == pytest.approx(env.render().mean(), abs=6)


def test_other_environments_race_side_by_side_and_can_begin_near_the_end():
    viewer = viewer_of("random", "random", env="CartPole-v1", last=0.1)
    assert [reel.step for reel in viewer._reels] == [viewer.episodes[0].steps - 5] * 2
    picture = drawn(viewer)
    viewer.close()
    assert (picture[:, :150] == picture[:, 150:]).all() and picture.mean() > 150
