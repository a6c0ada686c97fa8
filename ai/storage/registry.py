"""Finding runs: `latest`, `index.json` and the listing. The folders are the truth; the index follows them."""

from contextlib import nullcontext, suppress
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


def describe(run: RunFolder) -> dict[str, Any]:
    """A run's line in the listing."""
    entry = dict.fromkeys(("algo", "name", "env", "seed", "state", "steps", "best_eval", "test_score"))
    try:
        summary = run.summary() or {}
        for source in (run.config(), *run.history()[-1:], {"steps": logged_steps(run.path)}, summary):
            entry |= {key: source[key] for key in entry if key in source}
        entry["state"] = summary.get("state") or ("running" if is_held(run.path) else "interrupted")
    except (ValueError, TypeError, OSError):
        entry["state"] = "damaged"
    return {"run": str(run.path)} | entry


def runs(logdir: str | Path = LOGDIR) -> list[dict[str, Any]]:
    """Every run under `logdir`, oldest first, with its state: running, finished, interrupted or failed."""
    folders = [config.parent for config in user_path(logdir).glob("*/*/config.json")]
    return [describe(RunFolder(path)) for path in sorted(folders, key=lambda path: (path.name, path))]


def update_index(logdir: Path, changed: Path, state: str | None = None) -> None:
    """Write the index anew. `state` is that of the run `changed`, which is about to let go of its folder."""
    with FileLock(logdir / ".index.lock") if has_locks(logdir) else nullcontext():
        entries = runs(logdir)
        for entry in entries:
            if state and Path(entry["run"]).resolve() == changed.resolve():
                entry["state"] = state
            entry["run"] = Path(entry["run"]).relative_to(logdir).as_posix()
        write_json(logdir / "index.json", {"runs": entries})
