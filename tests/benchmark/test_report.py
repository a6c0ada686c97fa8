import base64
import csv
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import ai
from ai.experiments.benchmark import benchmark
from ai.storage.metrics import read_metrics
from ai.views.report import write
from ai.views.report.curves import learning_plots, training_gap
from ai.views.report.sources import Sources
from ai.views.report.write import sections_of

pytest.importorskip("matplotlib")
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
    sources.play(maps, None)
    return {plot.name: plot for section in sections_of(sources.groups) for plot in section.plots}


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


def test_figures_come_as_png_pdf_and_their_data(cli, monkeypatch):
    run = ai.train("ga", name="=$1+$", pop=8, **QUICK).run
    monkeypatch.setattr(write, "_PARTS", {"Learning": lambda groups: learning_plots(groups)[:1]})
    assert cli("report", run, "--figures", "a/b", "--out", "page.html", "--maps", 1).status == 0
    assert Path("a/b/validation-steps.png").read_bytes().startswith(b"\x89PNG")
    assert Path("a/b/validation-steps.pdf").read_bytes().startswith(b"%PDF")
    table = list(csv.DictReader(Path("a/b/validation-steps.csv").read_text().splitlines()))
    logged = read_metrics(run)["validation"]
    assert [float(row["y"]) for row in table] == logged[~np.isnan(logged)].tolist()
    assert {row["series"] for row in table} == {"'=$1+$"}


def test_histograms_are_of_dev_maps_and_species_fill_the_population():
    run = ai.train("neat", pop=12, **QUICK).run
    found, played = plots(run, maps=50), ai.evaluate(run, 50, bank="dev", workers=1)
    [ends], [scores] = found["ends"].series, found["scores"].series
    assert dict(zip(ends.x, ends.y / 2, strict=True)) == played.ends
    assert scores.x @ scores.y / 100 == pytest.approx(played.mean, abs=0.5)
    layers = found["species neat, seed 0"].series
    assert sum(one.y.sum() for one in layers) == 12 * len(read_metrics(run)["iteration"])


def test_the_gap_weighs_iterations_by_their_episodes():
    columns = {"steps": [1, 2, 3, 4], "episodes": [1, 2, 2, 5], "score_mean": [4, 10, np.nan, 2]}
    metrics = {name: np.array(values, float) for name, values in columns.items()}
    steps, gap = training_gap(metrics | {"validation": np.array([1, np.nan, np.nan, 5])})
    assert (steps.tolist(), gap.tolist()) == ([1, 4], [3, (10 + 3 * 2) / 4 - 5])


def test_a_learners_own_columns_are_plotted():
    found = plots(ai.train(Reporter, name="own", **QUICK).run)
    assert {one.label: one.y[0] for one in found["lifetime own"].series} == {
        "birth_score": 1,
        "life_score": 2,
    }
    assert len(found["constraint own"].series) == 3
    assert "learner mood" in found and "learner life_score" not in found


def test_a_benchmark_writes_its_table_and_bands():
    standings = benchmark("ga", "0..2", pop=8, **QUICK)
    assert f"{standings.algos[0].mean:.1f}" in Page(standings.report).texts
    [band] = plots("bench/latest")["validation-steps"].series
    finals = [read_metrics(slot.run.path)["validation"][-1] for slot in standings.bench.slots]
    assert [band.low[-1], band.y[-1], band.high[-1]] == pytest.approx(
        [min(finals), np.mean(finals), max(finals)]
    )


def test_interrupted_empty_and_gymnasium_runs_share_a_report(cli):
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


def test_code_that_a_run_names_is_not_imported(cli):
    run = ai.train("ga", env="CartPole-v1", steps=500, pop=4, workers=1, eval={"test_maps": 2}).run
    Path("trap.py").write_text("open('ran', 'w').close()")
    model, env = ai.load(run), "trap.py:CartPole-v1"
    ai.Model(model.policy, model.interface.model_copy(update={"env": env})).save(run / "best.npz")
    config = (run / "config.json").read_text().replace("CartPole-v1", env)
    (run / "config.json").write_text(config.replace('"ga"', '"trap.py:Learner"'))
    outcome = cli("report", run)
    assert outcome.status == 0 and "add --env" in outcome.err and not Path("ran").exists()
    assert "Scores" in Page(cli("report", run, "--env", env, "--maps", 2, "--json").json["report"]).texts


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("nothing", "no run"),
        ("--out no/page.html", "does not exist"),
        ("--maps 0", "0 maps"),
        ("--env X", "X"),
    ],
)
def test_bad_input_is_refused(cli, words, told):
    run = ai.train("ga", pop=4, **QUICK | {"steps": 1}).run
    cli("report", run, *words.split(), "--figures", "figures").assert_refused(told)
    assert not list(Path().rglob("*.html")) and not Path("figures").exists()


def test_models_are_reported_alone_and_beside_runs(cli):
    ai.load("reflex").save("<b>.npz")
    page = Page(cli("report", "<b>.npz", "forward", "--maps", 5, "--json").json["report"])
    mean = f"{ai.evaluate('reflex', 5, workers=1).mean:.1f}"
    assert {"Models", "Scores", "<b>.npz", "forward", mean} <= set(page.texts)
    assert not {"Runs", "Learning", "Settings"} & set(page.texts)
    run = ai.train("ga", pop=8, **QUICK).run
    assert {"Runs", "Models", "Settings"} <= set(Page(ai.report(run, "<b>.npz", maps=1)).texts)
    Path("broken.npz").write_text("no model")
    cli("report", "broken.npz").assert_refused("broken.npz")
