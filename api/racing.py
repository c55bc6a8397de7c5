"""Runs a race or a load test from a script."""

import asyncio
import os
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event
from typing import Any, Literal

from ..common.errors import InputError
from ..race.client import Engine, LiveRace
from ..race.config.load_plan import load_plan, load_shape
from ..race.config.notices import notices
from ..race.config.regrading import Regrading, regrading_of
from ..race.config.sources import grading_setup
from ..race.plan.plan import Plan
from .arguments import AnyPath, Lane, destination_of, path_of, setup_of, texts_of, worded_for_python
from .reports import LoadReport, Report, playback_of, report_of, warn

_POLL_S = 0.02


def _carry_out(work: Plan | Regrading, save: Path | bool, stop: Event) -> tuple[Any, str | None]:
    """The report, unless it is no longer wanted, and what to warn of."""
    is_load = (work.plan if isinstance(work, Regrading) else work).load is not None
    # A load test's results are read back from its file, so there is one even when none is to be kept.
    with tempfile.TemporaryDirectory() as scratch, Engine() as engine:
        path = save or (is_load and Path(scratch, "load.jsonl"))
        if isinstance(work, Regrading):
            run = engine.regrade(work, path, kept=bool(save))
        else:
            run = engine.start_load(work, path, kept=bool(save)) if is_load else engine.start(work, path)
        while run.running and not stop.is_set():
            engine.poll(_POLL_S)
        engine.close()  # It cancels what is under way.
        if stop.is_set():
            return None, None
        return report_of(run, run.records if isinstance(run, LiveRace) else None), run.save_problem


def _in_thread(work: Plan | Regrading, save: Path | bool, stop: Event) -> Future[tuple[Any, str | None]]:
    """A thread of its own, so that neither Ctrl-C nor a busy event loop comes between two records."""
    pool = ThreadPoolExecutor(1, "streamrace")
    future = pool.submit(_carry_out, work, save, stop)
    pool.shutdown(wait=False)
    return future


def _until_done(work: Plan | Regrading, save: object, heed: list[str]) -> Any:
    """Warns of what to `heed` before the start, and returns the report."""
    warn(heed, depth=2)
    future = _in_thread(work, destination_of(save), stop := Event())
    try:
        # On Windows, Ctrl-C cannot break a wait that has no time limit.
        while not future.done():
            wait([future], 0.1)
    finally:
        stop.set()
        wait([future])
    report, problem = future.result()
    warn([problem], depth=2)
    return report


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
    plan, heed = _race_plan(lanes, prompt, messages, race, {"rounds": rounds, "metric": metric, **settings})
    return _until_done(plan, save, heed)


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
    plan, heed = await asyncio.to_thread(_race_plan, lanes, prompt, messages, race, keys)
    warn(heed)
    racing = asyncio.wrap_future(_in_thread(plan, destination_of(save), stop := Event()))
    try:
        report, problem = await asyncio.shield(racing)
    finally:
        stop.set()
        await asyncio.wait([racing])
    warn([problem])
    return report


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
    if settings.get("rounds") is not None:
        raise InputError("A load test has no rounds. Give requests or duration.")
    with worded_for_python():
        limits = texts_of("goodput", goodput, "ttft_ms<500")
        shape = load_shape(
            concurrency, rate, arrivals, requests, duration, limits, ray, ray_workers, max_concurrency
        )
        setup = setup_of(lanes, prompt, messages, race, {"metric": metric, **settings})
        plan = load_plan(setup, shape)
    return _until_done(plan, save, notices(setup, plan))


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
    cases = path_of("cases", cases) if isinstance(cases, str | os.PathLike) else cases
    with worded_for_python():
        setup = grading_setup(
            cases=cases, expect=expect, judge=judge, against=against, require=require, budget=budget
        )
        regrading = regrading_of(playback_of("run", run), setup, check_judge)
    return _until_done(regrading, save, regrading.notices)
