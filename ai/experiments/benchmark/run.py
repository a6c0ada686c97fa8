"""Running a benchmark: the compared models, then its runs spread over the workers, then the fixed players."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ai.experiments.benchmark import jobs
from ai.experiments.benchmark.folder import HOME, BenchFolder, Slot
from ai.experiments.benchmark.plan import make_plan
from ai.experiments.benchmark.players import play_compared, play_fixed
from ai.experiments.benchmark.request import Request, listed, parse_seeds, split_configs
from ai.experiments.benchmark.standings import Standings
from ai.experiments.changes import refuse_changes
from ai.experiments.result import Result
from ai.experiments.runner import Progress, Runner
from ai.experiments.signals import stop_requests
from ai.experiments.train import given_settings, resumed_run_config
from ai.plugins import names_code
from ai.storage.files import output_folder, user_path
from ai.storage.folder import is_held
from ai.storage.registry import LOGDIR
from ai.tasks.model import Model
from ai.training.config import Config
from ai.training.layers import Flat, flatten, named_code, refuse_named_code
from ai.wording import score_text
from crossy import InputError

log = logging.getLogger("crossy")
# Is given the user's own code that the report may run: input functions, and the compared agents by name.
ReportWriter = Callable[[BenchFolder, list[Any], dict[str, Any]], None]
_SAVING_SECONDS = 15  # that an interruption waits for the workers' checkpoints


def run_benchmark(
    algos: Any = (),
    seeds: str | int | Iterable[int] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    vary: Mapping[str, Any] | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    configs: Mapping[str, Any] | Sequence[str | Path] = (),
    compare: Any = (),
    eval_seeds: int | None = None,
    bank: str | None = None,
    resume: str | Path | None = None,
    logdir: str | Path = LOGDIR,
    workers: int | None = None,
    cluster: str | None = None,
    write_report: ReportWriter | None = None,
    progress: Progress = lambda done, total: None,
    **more: Any,
) -> Standings:
    """`vary` lists values for some settings, `config` is for every row, and `configs` are rows by label."""
    request = Request(
        listed(algos),
        [] if seeds is None else parse_seeds(seeds),
        given_settings(settings, more | {"eval.test_maps": eval_seeds}),
        {key: listed(values) for key, values in flatten(vary or {}).items()},
        *split_configs(config, configs),
        list(compare) if isinstance(compare, list | tuple) else [compare],
        bank and bank.lower(),
    )
    with Runner("benchmark", workers, cluster) as runner:
        if resume is None:
            home = output_folder(user_path(logdir) / HOME)
            plan = make_plan(request, logdir)
            with runner.create(home, request.repeated(plan.terms.request, bool(write_report))) as folder:
                bench = plan.store(folder)
        else:
            bench = _find(resume, logdir, request)
            runner.reopen(bench.path, request.repeated(bench.terms.request, bool(write_report)))
        standings = _complete(bench, request, logdir, runner, progress)
        if write_report:
            write_report(bench, _input_functions(bench, request), _agents(bench, request))
        return standings


def _find(name: str | Path, logdir: str | Path, request: Request) -> BenchFolder:
    """The benchmark to resume. All of its runs must have had the same terms."""
    bench = BenchFolder.find(name, logdir)
    if bench is None:
        raise InputError(
            f"there is no benchmark at {name}; give a folder in {Path(logdir) / HOME}, or latest"
        )
    before, now = bench.terms.request.options(), request.record.options()
    if set(now.get("--algos", ())) <= set(filter(names_code, before.get("--algos", ()))):
        now.pop("--algos", None)  # they only name the user's own learners again
    refuse_changes({"--bank": "test"} | dict.fromkeys(now.keys() - {"--bank"}) | before, now, "benchmark")
    for slot in bench.slots:
        if change := slot.change(bench.terms.bank):
            raise InputError(
                f"{slot.run.path} was changed outside the benchmark ({change}), and no longer compares with "
                "the other runs; move it out of the benchmark's folder, and resuming trains it anew"
            )
    return bench


def _complete(
    bench: BenchFolder, request: Request, logdir: str | Path, runner: Runner, progress: Progress
) -> Standings:
    """Do all that the folder lacks. However that ends, its tables show what has been done."""

    def named_again(stored: Mapping[str, Any]) -> Flat:
        given = request.named_again(stored)
        try:
            refuse_named_code(stored, given, bench.path)
        except InputError as error:
            raise InputError(f"{error}; in all: {runner.resume_command}") from None
        return given

    bench.lay_out()
    waiting = [
        (slot, resumed_run_config(slot.run, [named_again(slot.row.settings)], logdir))
        for slot in bench.slots
        if Result.read(slot.run) is None
    ]
    named_again({"env": bench.terms.env})
    for rules in bench.terms.rule_sets:
        refuse_named_code(rules, {}, bench.path)
    settings = bench.terms.player_settings | named_again(bench.terms.player_settings)
    Standings.read(bench).write()  # so that an earlier benchmark's results do not pass for this one's
    try:
        play_compared(bench, _agents(bench, request), settings, runner.pool)
        _train(bench, waiting, runner, progress)
        play_fixed(bench, settings, runner.pool)
    except KeyboardInterrupt:
        with suppress(KeyboardInterrupt), stop_requests():  # more of Ctrl-C ends the wait
            _let_workers_save(bench)
        raise
    finally:
        standings = Standings.read(bench)
        standings.write()
    return standings


def _train(
    bench: BenchFolder, waiting: list[tuple[Slot, Config]], runner: Runner, progress: Progress
) -> None:
    if not waiting:
        return
    bench.stop_file.unlink(missing_ok=True)
    total, bank, is_remote = len(bench.slots), bench.terms.bank, runner.pool.is_remote
    log.info("Training %d of %d runs in %s", len(waiting), total, bench.path)
    progress(total - len(waiting), total)
    waiting = sorted(waiting, key=lambda job: -jobs.expected_length(job[1]))
    function = jobs.train_elsewhere if is_remote else jobs.train_in_place
    arguments = {
        index: (jobs.pack(slot.run), config, bank) if is_remote else (slot.run, config, bank, bench.stop_file)
        for index, (slot, config) in enumerate(waiting)
    }
    for done, (index, future) in enumerate(runner.completed(function, arguments), total - len(waiting) + 1):
        slot, error = waiting[index][0], future.exception()
        if error is None and is_remote:
            jobs.unpack(future.result(), slot.run)
        elif error is not None and not is_held(slot.run.path):
            jobs.mark_failed(slot.run, error)
        summary = slot.run.summary() or {"error": error}
        failure = summary.get("error")
        news = (
            f"failed: {failure}"
            if failure is not None
            else f"{bank}_score {score_text(summary['test_score'])}"
        )
        log.info("[%d/%d] %s, seed %d: %s", done, total, slot.row.label, slot.seed, news)
        progress(done, total)


def _agents(bench: BenchFolder, request: Request) -> dict[str, Any]:
    """The compared players that the folder has no copy of, or none that holds their input functions."""
    given, stored = zip(request.record.compare, request.compare, strict=True), bench.models
    return {name: one for name, one in given if isinstance(one, Model) or not isinstance(stored[name], Path)}


def _input_functions(bench: BenchFolder, request: Request) -> list[Any]:
    stored = [bench.terms.player_settings, *(row.settings for row in bench.terms.rows)]
    names = dict.fromkeys(name for one in stored for name in named_code(one).get("inputs", ()))
    return [request.typed[name] for name in names if names_code(name) and name in request.typed]


def _let_workers_save(bench: BenchFolder) -> None:
    bench.stop_file.touch()
    deadline = time.monotonic() + _SAVING_SECONDS
    for slot in bench.slots:
        while is_held(slot.run.path) and time.monotonic() < deadline:
            time.sleep(0.05)
