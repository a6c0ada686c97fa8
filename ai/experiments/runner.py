"""What `train`, `benchmark`, `tune` and `study` share: a locked folder, workers, and a way to stop and go on.

Each of them has this shape:

    with Runner("tune", workers, cluster) as runner:
        if resuming:
            config = resumed_config(folder / "base.json", layers, "study", logdir)  # see `changes`
            runner.reopen(folder, Repeated.code_of(config))
        else:
            with runner.create(parent, Repeated.code_of(config)) as folder:
                ...  # write all that resuming will read
        for key, future in runner.completed(function, jobs_not_yet_done):
            ...  # store the result
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from ai.errors import Interrupted, RunError
from ai.experiments.signals import stop_requests
from ai.parallel.pool import Pool, open_pool
from ai.storage import registry
from ai.storage.files import output_folder
from ai.storage.folder import exclusive, new_folder
from ai.training.config import Config
from ai.training.layers import option_for
from ai.wording import command_text
from crossy.errors import InputError

Key = TypeVar("Key")
Progress = Callable[[int, int], None]  # is told how many runs have ended, and of how many


class Repeated(NamedTuple):
    """What a later command must be given again: above all the user's own code, which no file may run."""

    options: Sequence[str] = ()
    objects: Sequence[str] = ()  # the keywords that were given Python objects, which no option can name

    @classmethod
    def code_of(cls, config: Config) -> "Repeated":
        if any(plugin.given is not None for plugin in config.plugins.values()):
            return cls(objects=list(config.code))
        return cls([word for key, value in config.code.items() for word in option_for(key, value)])

    def command(self, name: str, option: str, path: Path) -> str:
        """Such as `crossy train --resume PATH --algo my.py:Mine`, ready to be pasted."""
        if self.objects:
            return f"ai.{name}({', '.join(f'{key}=...' for key in self.objects)}, {option}={str(path)!r})"
        return command_text(["crossy", name, f"--{option}", path, *self.options])


class Runner:
    """Holds an experiment's folder and workers, and turns Ctrl-C into the command that resumes it."""

    def __init__(self, command: str, workers: int | None, cluster: str | None) -> None:
        self._repeated = Repeated()
        self._command, self._workers, self._cluster = command, workers, cluster
        self._folder: Path | None = None
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._held.close()
        if isinstance(error, KeyboardInterrupt) and self._folder is not None:
            raise Interrupted(f"Interrupted. Go on with: {self.resume_command}") from None

    @property
    def resume_command(self) -> str:
        assert self._folder is not None
        return self._repeated.command(self._command, "resume", self._folder)

    @cached_property
    def pool(self) -> Pool:
        return self._held.enter_context(open_pool(self._workers, self._cluster))

    @contextmanager
    def create(self, parent: Path, repeated: Repeated, name: str | None = None) -> Iterator[Path]:
        """A new folder to fill. Ctrl-C waits for that, so that it leaves none that cannot be resumed."""
        parent = output_folder(parent)
        _ = self.pool  # workers that cannot be had are refused before anything is created
        with stop_requests() as stop:
            folder = new_folder(parent, name)
            self.reopen(folder, repeated)
            yield folder
            registry.mark_latest(folder)
        if stop.is_set():
            raise KeyboardInterrupt

    def reopen(self, folder: Path, repeated: Repeated) -> None:
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder} is read-only; resume a copy of it")
        self._held.enter_context(exclusive(folder))
        self._folder, self._repeated = folder, repeated

    def completed(
        self, function: Callable[..., Any], jobs: Mapping[Key, tuple[Any, ...]]
    ) -> Iterator[tuple[Key, Future[Any]]]:
        """Run `function(*job)` on the workers, in the order given. Yield each job's key as it ends."""
        keys = list(jobs)
        for index, future in self.pool.completed(function, list(jobs.values())):
            if isinstance(future.exception(), KeyboardInterrupt):
                raise KeyboardInterrupt
            yield keys[index], future


def failure_text(error: BaseException) -> str:
    """Why a job failed, in one line."""
    kind = "" if isinstance(error, InputError | RunError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())
