"""`python benchmark.py ...` is `crossy benchmark ...`."""

import sys

from ai.cli import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
