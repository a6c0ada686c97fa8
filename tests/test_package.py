import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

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


def test_importing_the_learners_loads_nothing_of_the_game():
    script = (
        "import sys\nfrom ai.learners import *\nfor name in LEARNERS: find_learner(name)\n"
        "print(*sorted(name for name in sys.modules if name.startswith(('crossy.', 'ai.tasks', 'numba'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "crossy.errors",
        "crossy.schema",
    ]


def test_one_name_means_one_class():
    root = Path(ai.__file__).parents[1]
    files = [*root.glob("ai/**/*.py"), *root.glob("crossy/**/*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
