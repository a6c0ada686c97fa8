import re
from pathlib import Path

import pytest

from ai.learners import LEARNERS, find_learner
from ai.training.config import resolve
from ai.training.layers import read_config

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", ["evolution.md", "gradient.md", "erl.md"])
def test_tables_of_settings_name_only_settings(page):
    known = {"inputs"}.union(*(find_learner(name).Settings.model_fields for name in LEARNERS))
    tables = re.findall(
        r"^\| setting .*\n((?:\|.*\n)+)", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE
    )
    named = {
        name
        for table in tables
        for row in table.splitlines()
        for name in re.findall(r"`([a-z_]+)[=`]", row.split("|")[1])
    }
    assert named and named - {*LEARNERS} <= known


def test_the_table_of_learners_says_which_take_continuous_actions():
    rows = re.findall(
        r"^\| `(\w+)` \|.*\| (yes|no) \|$", (ROOT / "docs/learners.md").read_text("utf-8"), re.MULTILINE
    )
    assert dict(rows) == {name: "yes" if find_learner(name).continuous else "no" for name in LEARNERS}


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/configs/*")), ids=lambda file: file.name)
def test_the_example_configs_are_valid(file):
    settings = read_config(file, {"env": "given"})
    if "env" in settings:  # whose simulator need not be installed
        settings["env"] = "CartPole-v1"
    assert resolve(settings).run.algo == settings["algo"]
