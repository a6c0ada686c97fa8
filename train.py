"""`python train.py ...` is `crossy train ...`."""

import sys

from ai.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
