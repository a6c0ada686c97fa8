"""What the analysis of deaths adds to `evaluate`; the time of `export`, and how often its actions differ."""

import argparse
import tempfile
from pathlib import Path

import gymnasium
from timing import best_seconds, crossy, show

import ai
from ai.training.evaluation import evaluate as evaluate_without_deaths

CASES = (
    ("champion", {}),
    ("champion", {"game.preset": "hard"}),
    ("reflex", {}),
    ("champion", {"game.eagle_seconds": 5}),
    ("reflex", {"game.eagle_seconds": 5}),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["champion"], help="to export (default: champion)")
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    args = parser.parse_args()
    for model, settings in CASES:
        time_deaths(model, settings, 4 if args.tiny else 200)
    for model in args.models:
        compare_export(model, 10 if args.tiny else 1000)


def time_deaths(model: str, settings: dict[str, object], maps: int) -> None:
    without, analysed = best_seconds(
        lambda: evaluate_without_deaths(model, maps, settings=settings, workers=1),
        lambda: ai.evaluate(model, maps, settings=settings, workers=1).deaths,
        rounds=2,
    )
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    whole = crossy("evaluate", model, "--maps", maps, "--workers", 1, *options).seconds
    show(
        " ".join(["evaluate", model, *options, f"({maps} maps)"]),
        f"{analysed:.3f} s against {without:.3f} s: {analysed / without:.2f} times; "
        f"the command {whole:.1f} s: {whole / (whole - analysed + without):.2f} times",
    )


def compare_export(name: str, steps: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        seconds = crossy("export", name, "--out", path).seconds
        model, exported = ai.load(name), ai.load(path)
    envs, differing = gymnasium.make_vec("crossy:Crossy-v0", 500), 0
    observations = envs.reset(seed=0)[0]
    for _ in range(steps):
        actions = model.act(observations)
        differing += (actions != exported.act(observations)).sum()
        observations = envs.step(actions)[0]
    show(f"export {name}", f"{seconds:.1f} s; {differing} of {500 * steps:,} actions differ")


if __name__ == "__main__":
    main()
