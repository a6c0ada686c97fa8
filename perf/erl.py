"""Measures ERL: the default run's time and test score, and the time and result of the study."""

import argparse
import tempfile

from timing import crossy, show

FULL_STUDY = 100  # seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help=f"of the study; the whole has {FULL_STUDY}")
    parser.add_argument("--tiny", action="store_true", help="only check that the script works")
    args = parser.parse_args()
    seeds, budget = (2, ["--steps", 2000]) if args.tiny else (args.seeds, [])
    with tempfile.TemporaryDirectory() as logdir:
        common = ["--logdir", logdir, "--json"]
        crossy("train", "--algo", "erl", "--steps", 1, *common)  # compiles
        run = crossy("train", "--algo", "erl", *budget, *common)
        study = crossy("study", "--seeds", f"0..{seeds - 1}", *budget, *common)
    show(f"erl, {run.json['steps']:,} steps", f"{run.seconds:.1f} s, test score {run.json['test_score']:.1f}")
    whole = study.seconds * FULL_STUDY / seeds / 60
    show(f"study, {seeds} seeds", f"{study.seconds:.0f} s; at that pace {whole:.1f} min for {FULL_STUDY}")
    for name, own in study.json["conditions"].items():
        show(f"  {name}: quartiles of the test score", ", ".join(f"{one:.1f}" for one in own["quartiles"]))
    for test in study.json["tests"]:
        show(f"  {test['first']} against {test['second']}", f"U {test['u']:g}, Holm's p {test['p_holm']:.2g}")


if __name__ == "__main__":
    main()
