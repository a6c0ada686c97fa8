import base64
import csv
import io
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from tiny_runs import train

import ai
from ai.learners import LEARNERS
from ai.stats import mean_interval
from ai.storage.metrics import read_metrics
from ai.views.report import clips, write
from ai.views.report.behaviour import reaching
from ai.views.report.curves import training_gap
from ai.views.report.page import Section
from ai.views.report.pictures import Picture
from ai.views.report.sources import Sources
from ai.views.report.write import sections_of, with_play
from ai.wording import score_text

QUICK = {"steps": 6000, "workers": 1, "game": {"step_limit": 30}, "eval": {"every": 2, "test_maps": 4}}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


class Reporter(ai.Strategy):
    def ask(self):
        return self.rng.normal(size=(4, self.layout.size))

    def tell(self, fitness):
        genes = {f"constraint/{name}": 0.5 for name in ("action", "evaluation", "neutral")}
        return genes | {"birth_score": 1, "life_score": 2, "mood": 3}


def plots(*runs, maps=5):
    sources = Sources.read(runs, "runs")
    sources.enter(None, {})
    with sources.playing(maps):
        sections = sections_of(sources)
    return {plot.name: plot for section in with_play(sections) for plot in section.pictures}


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a report's time, and most tests read only its words."""
    monkeypatch.setattr(Picture, "svg", lambda _: (b"", 1.0))
    monkeypatch.setattr(clips, "write_video", lambda *_: None)


def test_the_page_stands_alone_and_names_stay_text(cli):
    name = '=<script>alert("$x_{")</script>\x07'
    run = ai.train("neat", name=name, pop=8, **QUICK).run
    page = Page(cli("report", "neat/latest", "--maps", 5, "--json").json["report"])
    assert (run / "report.html").exists() and "script" not in page.tags
    assert name.replace("\x07", "\\x07") in page.texts
    assert {"Validation against seconds", "Where episodes are lost", "game.step_limit"} <= set(page.texts)
    pictures = [link.partition(",")[2] for link in page.links if link.startswith("data:image/svg")]
    assert all(link.startswith(("#", "data:")) for link in page.links) and len(pictures) > 10
    assert all(ElementTree.fromstring(base64.b64decode(one)).tag.endswith("svg") for one in pictures)
    kind, _, clip = next(link for link in page.links if link.startswith("data:")).partition(",")
    assert kind == "data:video/mp4;base64"
    assert len(list(av.open(io.BytesIO(base64.b64decode(clip))).decode(video=0))) > 10


def test_figures_come_as_png_pdf_and_their_data(cli, monkeypatch):
    run = ai.train("ga", name="=$1+$", pop=8, **QUICK).run
    first_only = [Section("Learning", [plots(run)["validation-steps"]])]
    monkeypatch.setattr(write, "sections_of", lambda _: first_only)
    assert cli("report", run, "--figures", "a/b", "--out", "page.html", "--maps", 1).status == 0
    assert Path("a/b/validation-steps.png").read_bytes().startswith(b"\x89PNG")
    assert Path("a/b/validation-steps.pdf").read_bytes().startswith(b"%PDF")
    table = list(csv.DictReader(Path("a/b/validation-steps.csv").read_text().splitlines()))
    logged = read_metrics(run)["validation"]
    assert [float(row["y"]) for row in table] == logged[~np.isnan(logged)].tolist()
    assert {row["series"] for row in table} == {"'=$1+$"}


def test_behaviour_is_of_dev_maps_and_species_fill_the_population():
    run = ai.train("neat", pop=12, **QUICK).run
    found, played = plots(run, maps=50), ai.evaluate(run, 50, bank="dev", workers=1)
    [ends], [scores] = found["ends"].datasets, found["scores"].datasets
    assert dict(zip(ends.x, ends.y / 2, strict=True)) == played.ends
    assert scores.y == pytest.approx([100 * np.mean(played.scores >= row) for row in scores.x])
    assert scores.x[-1] == played.scores.max()
    assert len(found["last-chances neat, seed 0"].stills) == min(len(played.deaths), 6) > 0
    layers = found["species neat, seed 0"].datasets
    assert sum(one.y for one in layers) == pytest.approx(12) == layers[-1].high


def test_the_gap_weighs_iterations_by_their_episodes():
    columns = {"steps": [1, 2, 3, 4], "episodes": [1, 2, 2, 5], "score_mean": [4, 10, np.nan, 2]}
    metrics = {name: np.array(values, float) for name, values in columns.items()}
    steps, gap = training_gap(metrics | {"validation": np.array([1, np.nan, np.nan, 5])})
    assert (steps.tolist(), gap.tolist()) == ([1, 4], [3, (10 + 3 * 2) / 4 - 5])


def test_a_learners_own_columns_are_plotted():
    found = plots(ai.train(Reporter, name="own", **QUICK).run)
    assert {one.label: one.y[0] for one in found["lifetime own"].datasets} == {
        "at birth": 1,
        "at the end of life": 2,
    }
    assert len(found["constraint own"].datasets) == 3
    assert {plot.title.partition(" (")[0] for plot in found.values()} >= {"Mood", "Mean fitness"}
    assert not any(name.endswith("life_score") for name in found)


def test_a_benchmark_writes_its_table_and_bands(undrawn):
    standings = ai.benchmark("ga", "0..2", pop=8, **QUICK)
    assert score_text(standings.algos[0].mean) in Page(standings.report).texts
    found = plots("bench/latest")
    [points], [band] = next(iter(found.values())).estimates, found["validation-steps"].datasets
    assert points.scores == [run.test_score for run in standings.runs]
    assert (points.low, points.high) == pytest.approx(mean_interval(points.scores))
    assert "lowest seed to the highest" in found["validation-steps"].note
    finals = [read_metrics(slot.run.path)["validation"][-1] for slot in standings.bench.slots]
    assert [band.low[-1], band.y[-1], band.high[-1]] == pytest.approx(
        [min(finals), np.mean(finals), max(finals)]
    )


def test_interrupted_empty_and_gymnasium_runs_share_a_report(cli, undrawn):
    def stop(training, row):
        raise KeyboardInterrupt

    for algo in ("ga", "es"):
        with pytest.raises(ai.Interrupted):
            ai.train(algo, observers=[stop], **QUICK)
    next(Path("runs/es").glob("*/metrics.csv")).unlink()
    ai.train("ga", env="CartPole-v1", steps=500, pop=4, workers=1, eval={"test_maps": 2}, logdir="gym")
    outcome = cli("report", "ga/latest", "es/latest", "gym/ga/latest", "--maps", 2)
    assert outcome.status == 0 and "logged nothing" in outcome.err
    assert {"interrupted", "Learning: Crossy-v0", "Behaviour: CartPole-v1"} <= set(Page("report.html").texts)


def test_code_that_a_run_names_is_not_imported(cli, undrawn):
    run = ai.train("ga", env="CartPole-v1", steps=500, pop=4, workers=1, eval={"test_maps": 2}).run
    Path("trap.py").write_text("open('ran', 'w').close()")
    model, env = ai.load(run), "trap.py:CartPole-v1"
    ai.Model(model.policy, model.interface.model_copy(update={"env": env})).save(run / "best.npz")
    config = (run / "config.json").read_text().replace("CartPole-v1", env)
    (run / "config.json").write_text(config.replace('"ga"', '"trap.py:Learner"'))
    outcome = cli("report", run)
    assert outcome.status == 0 and "add --env" in outcome.err and not Path("ran").exists()
    assert "Behaviour" in Page(cli("report", run, "--env", env, "--maps", 2, "--json").json["report"]).texts


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("nothing", "no run or model"),
        ("--out no/page.html", "does not exist"),
        ("--maps 0", "0 maps"),
        ("--env X", "X"),
        ("--out page.pdf", "page.pdf"),
        ("--set game.preset=hard", "only inputs"),
    ],
)
def test_bad_input_is_refused(cli, words, told):
    run = ai.train("ga", pop=4, **QUICK | {"steps": 1}).run
    cli("report", run, *words.split(), "--figures", "figures").assert_refused(told)
    assert not list(Path().rglob("*.html")) and not Path("figures").exists()


def test_models_are_reported_alone_and_beside_runs(cli, undrawn):
    ai.load("reflex").save("<b>.npz")
    page = Page(cli("report", "<b>.npz", "forward", "--maps", 5, "--json").json["report"])
    mean = score_text(ai.evaluate("reflex", 5, workers=1).mean)
    assert {"Models", "Behaviour", "<b>.npz", "forward", mean} <= set(page.texts)
    assert not {"Runs", "Learning", "Settings"} & set(page.texts)
    run = ai.train("ga", pop=8, **QUICK).run
    assert {"Runs", "Models", "Settings"} <= set(Page(ai.report(run, "<b>.npz", maps=1)).texts)
    Path("broken.npz").write_text("no model")
    cli("report", "broken.npz").assert_refused("broken.npz")


def test_the_share_that_reaches_each_level():
    levels, shares = reaching(np.array([7, 3, 3, 10]))
    assert (levels.tolist(), shares.tolist()) == ([0, 3, 7, 10], [100, 100, 50, 25])
    assert reaching(np.array([-200.0, -110.0]))[0].tolist() == [-200, -110]


def test_measures_that_differ_share_no_axis():
    runs = [
        ai.train(algo, name=f"{algo}-{fitness}", fitness=fitness, pop=8, **QUICK).run
        for algo, fitness in (("ga", "score"), ("ga", "return"), ("neat", "score"))
    ]
    sources = Sources.read(runs, "runs")
    insides = [plot for section in sections_of(sources) for plot in section.pictures]

    def sharing(column):
        return [[one.label for one in plot.datasets] for plot in insides if plot.y_label == column]

    assert sharing("diversity") == [["ga-score", "ga-return"], ["neat-score"]]
    assert sharing("fitness_mean") == [["ga-score"], ["ga-return"], ["neat-score"]]


@pytest.mark.parametrize("algo", LEARNERS)
def test_each_column_of_a_built_in_learner_has_words(algo):
    sources = Sources.read([train(algo, tensorboard=False).run], "runs")
    insides = sections_of(sources)[-1]
    assert insides.title == f"Inside {algo}"
    assert [plot.title for plot in insides.pictures if "as the learner logs it" in plot.note] == []


def test_own_inputs_are_played_only_when_named_again(cli, undrawn):
    Path("my.py").write_text("def fn(seen):\n    return {'mine': seen[:, 0]}")
    run = ai.train("ga", inputs="few,my.py:fn", pop=4, **QUICK).run
    outcome = cli("report", run, "--maps", 2)
    assert "--set inputs=my.py:fn" in outcome.err and "Behaviour" not in Page(run / "report.html").texts
    assert cli("report", run, "--maps", 2, "--set", "inputs=my.py:fn").err == ""
    assert {"Behaviour", "Policies"} <= set(Page(run / "report.html").texts)


def test_compared_models_race_and_only_the_user_may_name_an_agent(cli, undrawn):
    Path("my.py").write_text("def agent(seen):\n    open('ran', 'w').close()\n    return [0] * len(seen)")
    options = ("--eval-seeds", 2, "--workers", 1, "--set", "game.step_limit=10", "--json")
    page = Path(cli("benchmark", "--compare", "reflex", "champion", "my.py:agent", *options).json["report"])
    assert {"The race", "Final scores", "Last chances: my.py:agent"} <= set(Page(page).texts)
    Path("ran").unlink()
    outcome = cli("report", "bench/latest")
    assert outcome.status == 0 and "no copy" in outcome.err and not Path("ran").exists()


def test_a_figure_replaces_no_file_of_another_kind(cli, undrawn):
    Path("figures").mkdir()
    ai.load("reflex").save("figures/scores.pdf")
    cli("report", "reflex", "--maps", 2, "--figures", "figures").assert_refused("scores.pdf")
    assert ai.load("figures/scores.pdf").about["algo"] == "reflex"
