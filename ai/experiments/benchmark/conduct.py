"""Running a benchmark: its runs spread over the pool, then the players, the results and the report."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ai.errors import Interrupted, RunError
from ai.experiments.benchmark import jobs
from ai.experiments.benchmark.folder import HOME, BenchFolder, Slot
from ai.experiments.benchmark.plan import make_plan
from ai.experiments.benchmark.players import play_players
from ai.experiments.benchmark.request import Request, listed, parse_seeds, split_configs
from ai.experiments.benchmark.standings import Standings
from ai.experiments.signals import stop_requests
from ai.experiments.train import Result
from ai.parallel.pool import Pool, open_pool
from ai.plugins import names_code
from ai.storage.files import output_folder
from ai.storage.folder import exclusive, is_held
from ai.storage.registry import LOGDIR
from ai.training.config import Config
from ai.training.layers import CODE_SETTINGS, flatten
from ai.training.starts import configure_resumed
from crossy import InputError

log = logging.getLogger("crossy")
Progress = Callable[[int, int], None]  # is told how many runs have ended, and of how many
_SAVING_SECONDS = 15  # that an interruption waits for the workers' checkpoints


def benchmark(
    algos: Any = (),
    seeds: str | int | Iterable[int] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    vary: Mapping[str, Any] | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    configs: Mapping[str, Any] | Sequence[str | Path] = (),
    compare: Sequence[Any] = (),
    eval_seeds: int | None = None,
    resume: str | Path | None = None,
    logdir: str | Path = LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    report: bool = True,
    progress: Progress = lambda done, total: None,
    **more: Any,
) -> Standings:
    """Train each row with each seed, and test all on the same maps. A run that fails is listed in `failed`.

    Other keywords, and `settings`, are what `--set` takes. `vary` gives a list of values for each of some
    settings, `config` is for every row, and `configs` gives a file or a dict for each of some labels.
    """
    more |= {"eval.test_maps": eval_seeds}
    given = flatten(settings or {}) | flatten(
        {key: value for key, value in more.items() if value is not None}
    )
    request = Request(
        listed(algos),
        [] if seeds is None else parse_seeds(seeds),
        given,
        {key: listed(values) for key, values in flatten(vary or {}).items()},
        *split_configs(config, configs),
        [compare] if isinstance(compare, str | Path) else list(compare),
    )
    if resume is None:
        output_folder(Path(logdir) / HOME)
        plan = make_plan(request, logdir)
    else:
        bench = _reopen(resume, request, logdir)
    with open_pool(workers, cluster) as pool:
        if resume is None:
            bench = BenchFolder.create(logdir, plan, request.record)
        with exclusive(bench.path):
            return _conduct(bench, request, pool, progress, report)


def _reopen(name: str | Path, request: Request, logdir: str | Path) -> BenchFolder:
    bench = BenchFolder.find(name, logdir)
    if bench is None:
        raise InputError(
            f"there is no benchmark at {name}; give a folder in {Path(logdir) / HOME}, or latest"
        )
    request.record.check_repeats(bench.terms.request)
    output_folder(bench.path)
    return bench


def _named_code(bench: BenchFolder, stored: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """The code that a stored config names, which the user must have named too."""
    names = {key: stored[key] for key in CODE_SETTINGS if names_code(stored.get(key))}
    if missing := [name for name in names.values() if name not in request.typed]:
        raise InputError(
            f"the benchmark names the code {missing[0]}, which no file may run; "
            f"if you trust it, name it again: {bench.resume_command}"
        )
    return {key: request.typed[name] for key, name in names.items()}


def _conduct(bench: BenchFolder, request: Request, pool: Pool, progress: Progress, report: bool) -> Standings:
    try:
        _named_code(bench, {"env": bench.terms.env}, request)
        waiting = [
            (slot, configure_resumed(slot.run, [_named_code(bench, slot.run.config(), request)]))
            for slot in bench.slots
            if Result.read(slot.run) is None
        ]
        Standings.read(bench).write()  # so that an earlier benchmark's results do not pass for this one's
        _train(bench, sorted(waiting, key=lambda job: -jobs.expected_length(job[1])), pool, progress)
        play_players(bench, pool)
        standings = Standings.read(bench)
        standings.write()
        if report:
            _write_report(bench)
    except KeyboardInterrupt:
        with suppress(KeyboardInterrupt), stop_requests():  # more of Ctrl-C ends the wait
            _let_workers_save(bench)
            Standings.read(bench).write()
        raise Interrupted(f"Interrupted. Go on with: {bench.resume_command}") from None
    except RunError:  # a cluster has gone
        Standings.read(bench).write()
        raise
    return standings


def _train(bench: BenchFolder, waiting: list[tuple[Slot, Config]], pool: Pool, progress: Progress) -> None:
    if not waiting:
        return
    bench.stop_file.unlink(missing_ok=True)
    total = len(bench.slots)
    log.info("Training %d of %d runs in %s", len(waiting), total, bench.path)
    progress(total - len(waiting), total)
    if pool.is_remote:
        ended = pool.completed(
            jobs.train_elsewhere, [(jobs.pack(slot.run), config) for slot, config in waiting]
        )
    else:
        ended = pool.completed(
            jobs.train_in_place, [(slot.run, config, bench.stop_file) for slot, config in waiting]
        )
    for done, (index, future) in enumerate(ended, total - len(waiting) + 1):
        slot, error = waiting[index][0], future.exception()
        if isinstance(error, KeyboardInterrupt):
            raise error
        if error is None and pool.is_remote:
            jobs.unpack(future.result(), slot.run)
        elif error is not None and not is_held(slot.run.path):
            jobs.mark_failed(slot.run, error)
        summary = slot.run.summary() or {"error": error}
        news = (
            f"failed: {summary['error']}" if "error" in summary else f"test_score {summary['test_score']:.1f}"
        )
        log.info("[%d/%d] %s, seed %d: %s", done, total, slot.row.label, slot.seed, news)
        progress(done, total)


def _let_workers_save(bench: BenchFolder) -> None:
    bench.stop_file.touch()
    deadline = time.monotonic() + _SAVING_SECONDS
    for slot in bench.slots:
        while is_held(slot.run.path) and time.monotonic() < deadline:
            time.sleep(0.05)


def _write_report(bench: BenchFolder) -> None:
    try:
        from ai.views.report import report

        report(bench.path, env=bench.terms.env)
    except InputError as error:
        log.info("No report: %s; then run: crossy report %s", error, bench.path)
