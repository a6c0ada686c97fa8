import subprocess
import sys

import ai

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys("pygame PIL matplotlib optuna distributed sklearn onnx".split()))
import inspect, ai
from ai import *
assert dict(inspect.getmembers(ai))["train"] is train
ai.watch
"""


def test_dir_lists_the_public_names():
    assert {"train", "load", "evaluate"} <= set(dir(ai))
    assert "import_module" not in dir(ai)


def test_without_extras_the_package_imports_and_names_the_missing_one():
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True, check=False)
    assert 'File "<string>", line 7' in done.stderr
    assert done.stderr.strip().endswith('pip install ".[view]"')
