"""Runs a race or a load test from a script."""

import asyncio
import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event
from typing import Any, Literal, TypeVar

from ..common.errors import InputError
from ..race.client import Engine, LiveLoad, LiveRace
from ..race.config.load_plan import load_plan, load_shape
from ..race.config.notices import notices
from ..race.config.regrading import Regrading, regrading_of
from ..race.config.sources import grading_setup
from ..race.plan.plan import Plan
from ..race.runs.run_file import each_record
from .arguments import AnyPath, Lane, destination_of, path_of, setup_of, texts_of, worded_for_python, wrong
from .reports import LoadReport, Recording, Report, playback_of, report_of, warn

_Made = TypeVar("_Made")
_POLL_S = 0.02
_MOST_WORKERS = 1024


def _follow(engine: Engine, run: LiveRace | LiveLoad, stop: Event) -> list[str]:
    """Waits for the run's end, and returns what to warn of. Closing the engine cancels what is under way."""
    while run.running and not stop.is_set():
        engine.poll(_POLL_S)
    engine.close()
    return [f"The run could not be saved whole to {run.path}: {run.save_error}."] if run.save_error else []


def _race(plan: Plan, save: Path | bool, stop: Event) -> tuple[Report, list[str]]:
    with Engine() as engine:
        race = engine.start(plan, save)
        problems = _follow(engine, race, stop)
    return report_of(Report, race, Recording(race.header, race.records, race.saved_path)), problems


def _load_test(plan: Plan, save: Path | bool, stop: Event) -> tuple[LoadReport | None, list[str]]:
    # Results are read back from the run file, so there is one even when none is to be kept.
    with tempfile.TemporaryDirectory() as scratch, Engine() as engine:
        run = engine.start_load(plan, save or Path(scratch, "load.jsonl"), kept=bool(save))
        problems, path = _follow(engine, run, stop), run.saved_path if save else None
        if stop.is_set():
            return None, problems
        records = None if path else list(each_record(run.path)) if run.path and run.path.is_file() else []
        return report_of(LoadReport, run, Recording(run.header, records, path)), problems


def _in_thread(work: Callable[..., _Made], *arguments: object) -> Future[_Made]:
    """A thread of its own, so that neither Ctrl-C nor a busy event loop comes between two records."""
    pool = ThreadPoolExecutor(1, "streamrace")
    future = pool.submit(work, *arguments)
    pool.shutdown(wait=False)
    return future


def _until_done(work: Callable[..., _Made], *arguments: object) -> _Made:
    future = _in_thread(work, *arguments, stop := Event())
    try:
        # On Windows, Ctrl-C cannot break a wait that has no time limit.
        while not future.done():
            wait([future], 0.1)
        return future.result()
    finally:
        stop.set()
        wait([future])


def _race_plan(
    lanes: Sequence[Lane] | None, prompt: object, messages: object, race: object, keys: dict[str, Any]
) -> tuple[Plan, list[str]]:
    with worded_for_python():
        setup = setup_of(lanes, prompt, messages, race, keys)
        plan = setup.plan()
    return plan, notices(setup, plan)


def run(
    lanes: Sequence[Lane] | None = None,
    prompt: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | None = None,
    race: AnyPath | None = None,
    rounds: int | None = None,
    metric: str | None = None,
    save: AnyPath | bool = True,
    **settings: Any,
) -> Report:
    """Send a prompt to every lane, wait for the race to end, and return its results.

    A lane is a string as on the command line, or a mapping with the keys of a race file's `[[lanes]]`
    table. `settings` are the other keys of a race file, such as `max_tokens`, `timeout` or `lengths`.
    `messages`, a conversation, replaces `prompt`, as does `cases`, a list or a file's path. By default each
    case runs once. `race` is a race file, whose keys the arguments override. `metric` has the command's
    default. `save` is the run file's path, True for the user's data folder, or False to keep nothing.

    Raises InputError if the race cannot start. A lane that fails is a result, not an exception.
    Ctrl-C stops the requests.
    """
    plan, problems = _race_plan(
        lanes, prompt, messages, race, {"rounds": rounds, "metric": metric, **settings}
    )
    warn(problems)
    report, problems = _until_done(_race, plan, destination_of(save))
    warn(problems)
    return report


async def arun(
    lanes: Sequence[Lane] | None = None,
    prompt: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | None = None,
    race: AnyPath | None = None,
    rounds: int | None = None,
    metric: str | None = None,
    save: AnyPath | bool = True,
    **settings: Any,
) -> Report:
    """The same as `run`, for async code. By the time that a cancellation is raised, the race has stopped."""
    keys = {"rounds": rounds, "metric": metric, **settings}
    plan, problems = await asyncio.to_thread(_race_plan, lanes, prompt, messages, race, keys)
    warn(problems)
    racing = asyncio.wrap_future(_in_thread(_race, plan, destination_of(save), stop := Event()))
    try:
        report, problems = await asyncio.shield(racing)
    finally:
        stop.set()
        await asyncio.wait([racing])
    warn(problems)
    return report


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _levels(name: str, value: Any) -> str | None:
    if isinstance(value, str | None):
        return value
    levels = value if isinstance(value, list | tuple | range) else [value]
    if not all(map(_is_number, levels)):
        raise wrong(name, "a number or a list, such as [1, 4, 16]", value)
    return ",".join(map(str, levels))


def _count(name: str, value: object, least: int = 1, most: float = math.inf) -> int | None:
    if value is None or (isinstance(value, int) and _is_number(value) and least <= value <= most):
        return value
    raise wrong(name, f"a whole number from {least}" + (f" to {most:,}" if most < math.inf else ""), value)


def load(
    lanes: Sequence[Lane] | None = None,
    prompt: str | None = None,
    *,
    concurrency: int | Sequence[int] | Literal["auto"] | None = None,
    rate: float | Sequence[float] | None = None,
    arrivals: Literal["poisson", "even"] = "poisson",
    requests: int | None = None,
    duration: float | None = None,
    goodput: str | Sequence[str] = (),
    max_concurrency: int | None = None,
    ray: str | None = None,
    ray_workers: int | None = None,
    messages: Sequence[Mapping[str, Any]] | None = None,
    race: AnyPath | None = None,
    metric: str | None = None,
    save: AnyPath | bool = True,
    **settings: Any,
) -> LoadReport:
    """Load-test the lanes, with a step for each `concurrency` or `rate`, and return the results.

    The arguments of the traffic are the flags of `streamrace load`, and the rest are as for `run`.
    """
    if arrivals not in ("poisson", "even"):
        raise wrong("arrivals", '"poisson" or "even"', arrivals)
    if duration is not None and not (_is_number(duration) and 0 < duration < 1e9):
        raise wrong("duration", "seconds above 0", duration)
    if not isinstance(ray, str | None):
        raise wrong("ray", "HOST:PORT", ray)
    if settings.get("rounds") is not None:
        raise InputError("A load test has no rounds. Give requests or duration.")
    with worded_for_python():
        shape = load_shape(
            concurrency=_levels("concurrency", concurrency),
            rate=_levels("rate", rate),
            arrivals=arrivals,
            requests=_count("requests", requests),
            duration=duration,
            goodput=texts_of("goodput", goodput, "ttft_ms<500"),
            max_concurrency=_count("max_concurrency", max_concurrency),
            ray=ray,
            ray_workers=_count("ray_workers", ray_workers, most=_MOST_WORKERS),
        )
        setup = setup_of(lanes, prompt, messages, race, {"metric": metric, **settings})
        plan = load_plan(setup, shape)
    warn(notices(setup, plan))
    report, problems = _until_done(_load_test, plan, destination_of(save))
    warn(problems)
    assert report
    return report


def _regrade(regrading: Regrading, save: Path | bool, stop: Event) -> tuple[Report | LoadReport, list[str]]:
    with Engine() as engine:
        run = engine.regrade(regrading, save)
        problems = _follow(engine, run, stop)
    if isinstance(run, LiveLoad):
        return report_of(LoadReport, run, Recording(run.header, regrading.records, run.saved_path)), problems
    return report_of(Report, run, Recording(run.header, run.records, run.saved_path)), problems


def grade(
    run: Report | LoadReport | AnyPath,
    *,
    cases: AnyPath | Sequence[Any] | None = None,
    expect: Any = None,
    judge: Lane | None = None,
    against: str | int | None = None,
    check_judge: bool = False,
    require: str | Sequence[str] = (),
    budget: float | None = None,
    save: AnyPath | bool = True,
) -> Report | LoadReport:
    """Mark a run's answers again, as `streamrace grade` does, and return them as a new run.

    `run` is a report, or a saved run as `open_run` takes it. Nothing is sent to its lanes.
    """
    keys = {"expect": expect, "judge": judge, "against": against, "require": require, "budget": budget}
    keys["cases"] = path_of("cases", cases) if isinstance(cases, str | os.PathLike) else cases
    with worded_for_python():
        regrading = regrading_of(playback_of("run", run), grading_setup(keys), check_judge)
    warn(regrading.notices)
    report, problems = _until_done(_regrade, regrading, destination_of(save))
    warn(problems)
    return report
