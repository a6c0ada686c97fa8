"""A decision tree, drawn from its root on the left to its leaves on the right."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ai.policies.tree import Node, Split, Tree
from ai.views.report.pictures import FAINT, SOFT, Picture, Table, canvas, colour, figure_of, shortened

MAX_TIPS, _MAX_DEPTH = 32, 8  # of what is drawn; branches beyond are folded
_COLUMN, _LINE, _BOX = 1.2, 0.34, 0.55  # inches: between levels, between tips, and half a question's width


class Branch(NamedTuple):
    """A node as it is drawn."""

    path: str  # the answers that lead to it, as y and n
    text: str
    line: float  # from the top
    action: int | None  # of a leaf
    is_tip: bool


@dataclass(frozen=True)
class TreePicture(Picture):
    branches: dict[str, Branch]  # by path
    is_intricate = True

    @classmethod
    def of(cls, label: str, tree: Tree, inputs: Sequence[str], actions: Sequence[str]) -> "TreePicture":
        opened = _opened(tree.root)
        branches: dict[str, Branch] = {}

        def place(node: Node, path: str) -> float:
            """Add a node and all below it, and return its line."""
            line: float = sum(branch.is_tip for branch in branches.values())
            if not isinstance(node, Split):
                branches[path] = Branch(path, actions[node], line, node, True)
            elif path not in opened:
                branches[path] = Branch(path, f"{_leaves(node):,} leaves", line, None, True)
            else:
                line = (place(node.low, path + "y") + place(node.high, path + "n")) / 2
                question = f"{shortened(inputs[node.input], 30)}\n≤ {node.threshold:.3g}?"
                branches[path] = Branch(path, question, line, None, False)
            return line

        place(tree.root, "")
        note = "Start on the left. At each question go up for yes and down for no, until you reach an action."
        if (shown := sum(branch.action is not None for branch in branches.values())) < tree.leaves:
            note += (
                f" Grey boxes hold {tree.leaves - shown:,} of its {tree.leaves:,} leaves, which are left out."
            )
        return cls(f"tree {label}", f"The tree: {label}", note, branches)

    def table(self) -> Table:
        return ("answers", "node"), [
            (path, one.text.replace("\n", " ")) for path, one in self.branches.items()
        ]

    def draw(self) -> Figure:
        branches = self.branches
        at = {path: (0.85 + _COLUMN * len(path), 0.25 + _LINE * one.line) for path, one in branches.items()}
        axes = canvas(max(x for x, _ in at.values()) + _BOX, max(y for _, y in at.values()) + 0.25)
        elbows = [(at[path[:-1]], (at[path[:-1]][0], at[path][1]), at[path]) for path in branches if path]
        axes.add_collection(LineCollection(elbows, colors=SOFT, linewidths=0.8))
        for path, branch in branches.items():
            is_leaf = branch.action is not None
            fill = colour(branch.action) if branch.action is not None else FAINT if branch.is_tip else "white"
            box = {"boxstyle": "round,pad=0.25", "fc": fill, "ec": fill if branch.is_tip else SOFT, "lw": 0.7}
            letters = {"color": "white", "weight": "bold", "size": 8.5} if is_leaf else {"size": 7.5}
            axes.text(*at[path], branch.text, letters, ha="center", va="center", bbox=box)
        for path, answer in (("y", "yes"), ("n", "no")):
            if path in at:
                axes.text(at[""][0] - 0.05, at[path][1], answer, size=8, color=SOFT, ha="right", va="center")
        return figure_of(axes)


def _opened(root: Node) -> set[str]:
    """The paths of the questions to draw: those nearest to the root."""
    opened: set[str] = set()
    waiting = deque([(root, "")])
    while waiting and len(opened) < MAX_TIPS - 1:
        node, path = waiting.popleft()
        if isinstance(node, Split) and len(path) < _MAX_DEPTH:
            opened.add(path)
            waiting += [(node.low, path + "y"), (node.high, path + "n")]
    return opened


def _leaves(node: Node) -> int:
    return _leaves(node.low) + _leaves(node.high) if isinstance(node, Split) else 1
