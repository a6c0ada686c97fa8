"""The champion as a tree: time, size and score, with and without repairs, and the plot of score by size."""

import argparse
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure
from timing import crossy, show

import ai
from ai.analysis.trees.distill import as_model, enrol, teach
from ai.analysis.trees.game.repair import repaired
from ai.analysis.trees.refining import Prunings, realign
from ai.analysis.trees.student import Student
from ai.parallel.pool import Pool
from ai.policies.tree import Tree
from ai.training.evaluation import prepare

SIZES = (600, 400, 250, 150, 90, 50, 30, 18, 10)  # leaves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs, and keep no plot")
    tiny = parser.parse_args().tiny
    effort, maps = ({"rounds": 2, "samples": 1000}, 20) if tiny else ({}, 1000)
    with tempfile.TemporaryDirectory() as folder:
        plain, safe = Path(folder, "plain.npz"), Path(folder, "safe.npz")
        options = [word for name, value in effort.items() for word in (f"--{name}", value)]
        ran = crossy("distill", "champion", "--out", plain, "--json", *options)
        show("crossy distill champion", f"{ran.seconds:.0f} s, {ran.peak_mb:.0f} MB")

        # What --safe does, taken apart so that the plot can use its samples too.
        started = time.perf_counter()
        teacher, task = prepare("champion")
        student = enrol(teacher, task, **effort)
        proved, _ = repaired(student, teach(student, task, Pool(1))[0], None)
        as_model(proved, student.task, {}).save(safe)
        show("fitting and repairing, in one process", f"{time.perf_counter() - started:.0f} s")

        for count in (200, maps):
            report_scores({"tree": plain, "--safe tree": safe}, count)
        for name, path in (("--safe tree", safe), ("tree", plain)):
            ran = crossy("verify", path, "--out", folder, "--json")
            found = {**ran.json, "counterexamples": len(ran.json["counterexamples"])}
            keys = ("proved", "proofs", "counterexamples", "undecided")
            show(
                f"crossy verify, {name}",
                f"{ran.seconds:.1f} s; " + ", ".join(f"{k} {found[k]}" for k in keys),
            )
        plot(student, maps, Path(folder if tiny else "docs", "tree-size.png"))


def report_scores(trees: dict[str, Path], maps: int) -> None:
    teacher = ai.evaluate("champion", maps, bank="test", workers=1).mean
    show(f"champion, {maps} test maps", f"{teacher:.1f}")
    for name, path in trees.items():
        score, leaves = ai.evaluate(path, maps, bank="test", workers=1).mean, ai.load(path).policy.leaves
        show(f"{name}, {maps} test maps", f"{score:.1f} ({score / teacher:.1%}), {leaves} leaves")


def plot(student: Student, maps: int, path: Path) -> None:
    """Each tree is the one before it, pruned and realigned on the same samples."""
    curves: dict[str, list[Tree]] = {"as fitted": [], "repaired and proved": []}
    root = student.root
    for size in SIZES:
        root = realign(Prunings.of(root, student.samples).tree(size), student.samples)
        curves["as fitted"].append(student.tree_of(root))
        curves["repaired and proved"].append(repaired(student, student.tree_of(root), None)[0])
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    teacher = ai.evaluate("champion", maps, workers=1).mean
    axes.axhline(teacher, color="0.2", label="champion")
    axes.axhline(0.9 * teacher, color="0.5", linestyle=":", label="90% of the champion")
    for label, trees in curves.items():
        played = [ai.evaluate(as_model(tree, student.task, {}), maps, workers=1) for tree in trees]
        sizes, means = [tree.leaves for tree in trees], [one.mean for one in played]
        errors = [one.ci95[1] - one.mean for one in played]
        axes.errorbar(sizes, means, errors, marker="o", markersize=4, capsize=2, label=label)
        show(f"leaves: dev score, {label}", ", ".join(map("{}: {:.0f}".format, sizes, means)))
    axes.set(xscale="log", xlabel="leaves", ylabel=f"score on {maps:,} dev maps (95% interval)")
    ticks = [10, 20, 50, 100, 200, 600, 1000]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_ylim(bottom=0)
    axes.set_title("Trees distilled from the champion")
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main()
