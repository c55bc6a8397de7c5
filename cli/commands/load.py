"""`streamrace load`: a load test."""

from pathlib import Path
from typing import Any

import click

from ..options import LOAD, THEME, Command, option, section

# fmt: off
_TRAFFIC = section(
    "Traffic",
    option("--concurrency N[,N...]", "Number of requests kept open in each lane. Each value is one step. "
           "With `auto` and --goodput, search for the most that each lane holds."),
    option("--rate R[,R...]", "Requests started per second, whether or not earlier ones have finished. "
           "Each value is one step."),
    option("--arrivals PATTERN", "How --rate spaces its requests: poisson or even [default: poisson].",
           type=click.Choice(["poisson", "even"]), default="poisson"),
    option("--requests N", "Number of requests per lane in each step [default: 100, or no limit with "
           "--duration].", type=int),
    option("--duration SECONDS", "How long each step keeps sending.", type=float),
)
_CAPACITY = section(
    "Capacity",
    option("--goodput LIMIT", "Count a request as good only if it meets this limit, such as 'ttft_ms<500', "
           "and say how many users each lane holds within it. May be repeated.", multiple=True),
    option("--max-concurrency N", "Where --concurrency auto stops [default: 256].", type=int),
)
_CLUSTER = section(
    "Cluster",
    option("--ray HOST:PORT", "Send the requests from the Ray cluster at this address."),
    option("--ray-workers N", "Number of Ray workers [default: one per node].", type=int),
)
_WARMUP = section("Traffic", option("--warmup N", "Number of requests to send down each lane first, one at a "
                                    "time, and leave out of the results [default: 0].", type=int))
# fmt: on
_SHAPE = [*_TRAFFIC, *_CAPACITY, *_CLUSTER]
_DISPLAY = [*section("Display", option("--dashboard", "Watch the test live.")), *THEME]


@click.command(cls=Command, params=[*_SHAPE, *_WARMUP, *LOAD, *_DISPLAY])
def load(
    dashboard: bool, theme: str, as_json: bool, details: bool, save: Path | None, no_save: bool, **flags: Any
) -> None:
    """Load-test lanes at a set concurrency or request rate."""
    from ..early_engine import start_engine

    process = start_engine()

    import tempfile

    from ...common.errors import InputError
    from ...race.client import Engine
    from ...race.config.load_plan import load_plan, load_shape
    from ...race.results.result import ResultSpool
    from ..confirm import confirm_plan, read_destination
    from ..flags_to_setup import read_setup
    from ..output.progress import follow
    from ..output.results import report_and_exit
    from ..terminal import attach_terminal, show

    shape = load_shape(**{each.name: flags.pop(each.name) for each in _SHAPE if each.name})
    setup = read_setup(**flags, use_default_lanes=False)
    plan = load_plan(setup, shape)
    destination = read_destination(save, no_save)
    if dashboard and not attach_terminal():
        raise InputError("--dashboard needs a terminal.")
    each_length, workload = shape.expected_requests, plan.workload
    confirm_plan(setup, plan, each_length and each_length * max(len(workload.lengths), 1) + workload.warmup)

    # Results are read back from the run file, so there is one even when none is to be kept.
    with tempfile.TemporaryDirectory() as scratch, Engine(process=process) as engine:
        run = engine.start_load(plan, destination or Path(scratch, "load.jsonl"), kept=bool(destination))
        # Read back afterwards, a long test's results would keep Ctrl-C waiting for many seconds.
        spool = ResultSpool(run) if as_json else None
        if dashboard:
            from ...tui.screens.load import LiveLoadScreen

            show(LiveLoadScreen(engine, run), theme)
            engine.cancel()
        follow(engine, run)
        report_and_exit(run, as_json, details, spool)
