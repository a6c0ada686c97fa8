"""Finding runs: `latest`, `index.json` and the listing. The folders are the truth; the index follows them."""

from contextlib import nullcontext, suppress
from math import inf
from pathlib import Path
from typing import Any

from filelock import FileLock

from ai.storage.files import user_path, write_json, write_text
from ai.storage.folder import RunFolder, has_locks, is_held
from ai.storage.metrics import logged_steps
from crossy.errors import InputError

LOGDIR = "runs"
LATEST = "latest"


def find(name: str | Path, logdir: str | Path = LOGDIR) -> Path | None:
    """The file or folder that `name` means: itself, or the same under `logdir`, with `latest` followed."""
    for path in (user_path(name), user_path(logdir) / name):
        pointer = path if path.name == LATEST else path / LATEST
        with suppress(OSError):  # such as a name that is too long
            if pointer.is_file():
                return _follow(pointer)
            if path.exists():
                return path
    return None


def _follow(pointer: Path) -> Path | None:
    """The folder that `latest` names, or if that has been removed, the newest of those left."""
    named = pointer.parent / Path(pointer.read_text("utf-8-sig", "replace").strip()[:200]).name
    if named != pointer.parent and named.is_dir():
        return named
    return max((config.parent for config in pointer.parent.glob("*/config.json")), default=None)


def find_run(name: str | Path, logdir: str | Path = LOGDIR) -> RunFolder:
    path = find(name, logdir)
    if path is None or not (path / "config.json").is_file():
        raise InputError(
            f"there is no run at {name}; give a run folder or ALGO/latest (`crossy runs` lists them)"
        )
    return RunFolder(path)


def mark_latest(folder: Path) -> None:
    write_text(folder.parent / LATEST, folder.name + "\n")


def find_marked(name: str | Path, logdir: str | Path, home: str, marker: str) -> Path | None:
    """The folder with the file `marker` that `name` means, which may leave out the `home` in `logdir`."""
    found = (find(name, parent) for parent in (user_path(logdir) / home, logdir))
    return next((path for path in found if path and (path / marker).is_file()), None)


def is_latest(folder: Path) -> bool:
    return find(folder.resolve().parent / LATEST) == folder.resolve()


def describe(run: RunFolder, is_leaving: bool = False) -> dict[str, Any]:
    """A run's line in the listing. `is_leaving` says that this process is about to let go of it."""
    entry = dict.fromkeys(("algo", "name", "env", "seed", "state", "steps", "best_eval", "test_score"))
    try:
        summary, steps = run.summary() or {}, logged_steps(run.path)
        so_far = [*run.history()[-1:], {"steps": steps}]
        is_extended = (steps or 0) > summary.get("steps", inf)
        for source in (run.config(), summary, *so_far) if is_extended else (run.config(), *so_far, summary):
            entry |= {key: source[key] for key in entry if key in source}
        if summary.get("bank", "test") != "test":
            entry["test_score"] = None
        if entry["state"] is None or (is_extended and entry["state"] == "finished"):
            entry["state"] = "running" if not is_leaving and is_held(run.path) else "interrupted"
    except (ValueError, TypeError, OSError):
        entry["state"] = "damaged"
    return {"run": str(run.path)} | entry


def runs(logdir: str | Path = LOGDIR) -> list[dict[str, Any]]:
    """Every run under `logdir`, oldest first, with its state: running, finished, interrupted or failed."""
    return [describe(run) for run in _folders(user_path(logdir))]


def update_index(logdir: Path, leaving: Path | None = None) -> None:
    """Write the index anew. `leaving` is a run that this process is about to let go of."""
    with FileLock(logdir / ".index.lock") if has_locks(logdir) else nullcontext():
        entries = [
            describe(run, leaving is not None and run.path.resolve() == leaving.resolve())
            | {"run": run.path.relative_to(logdir).as_posix()}
            for run in _folders(logdir)
        ]
        write_json(logdir / "index.json", {"runs": entries})


def _folders(logdir: Path) -> list[RunFolder]:
    paths = [config.parent for config in logdir.glob("*/*/config.json")]
    return [RunFolder(path) for path in sorted(paths, key=lambda path: (path.name, path))]
