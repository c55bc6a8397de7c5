"""`streamrace load`: many requests at once."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options import (
    json_option,
    lane_options,
    metric_option,
    request_options,
    theme_option,
    together,
    workload_options,
)

if TYPE_CHECKING:
    from ...race.plan.load_shape import LoadShape

_USUAL_REQUESTS = 100
_MOST_STEPS = 100


def _levels(option: str, text: str, whole: bool, most: int) -> tuple[float, ...]:
    from ...common.errors import InputError

    try:
        levels = tuple(sorted({(int if whole else float)(part) for part in text.split(",")}))
    except ValueError:
        levels = ()
    if not (0 < len(levels) <= _MOST_STEPS and all(0 < level <= most for level in levels)):
        kind = "whole numbers" if whole else "numbers"
        raise InputError(f"{option} takes {kind} above 0 and up to {most:,}, with commas between: 1,4,16.")
    return levels


def _shape(
    concurrency: str | None,
    rate: str | None,
    arrivals: Any,
    requests: int | None,
    duration: float | None,
    goodput: tuple[str, ...],
    ray: str | None,
    ray_workers: int | None,
) -> "LoadShape":
    from ...common.errors import InputError
    from ...common.limits import MAX_IN_FLIGHT
    from ...race.metrics.requirements import parse_requirement
    from ...race.plan.load_shape import LoadShape

    if (concurrency is None) == (rate is None):
        raise InputError("Give either --concurrency or --rate.")
    if duration is not None and not math.isfinite(duration):
        raise InputError("--duration takes seconds.")
    if ray_workers and not ray:
        raise InputError("--ray-workers goes with --ray.")
    for limit in goodput:
        if parse_requirement(limit).statistic != "median" or "." in limit.partition("<")[0].partition(">")[0]:
            raise InputError(
                f"--goodput judges each request, so takes no statistic: write 'ttft_ms<500', not {limit!r}."
            )
    return LoadShape(
        by="rate" if rate else "concurrency",
        steps=_levels(
            "--rate" if rate else "--concurrency", rate or concurrency or "", not rate, MAX_IN_FLIGHT
        ),
        arrivals=arrivals,
        requests=requests or (None if duration else _USUAL_REQUESTS),
        duration_s=duration,
        goodput=goodput,
        ray=ray,
        ray_workers=ray_workers,
    )


# fmt: off
_traffic_options = together(
    click.option("--concurrency", metavar="N[,N...]", help="Requests kept open. Several make a sweep."),
    click.option("--rate", metavar="R[,R...]", help="Requests begun a second, come what may."),
    click.option("--arrivals", type=click.Choice(["poisson", "even"]), default="poisson",
                 help="How a rate is spread.  [default: poisson]"),
    click.option("--requests", type=click.IntRange(1), metavar="N",
                 help="For each lane and step: 100, unless there is a --duration."),
    click.option("--duration", type=click.FloatRange(0, min_open=True), metavar="SECONDS",
                 help="Of each step."),
    click.option("--goodput", multiple=True, metavar="LIMIT",
                 help="What a good request meets: 'ttft_ms<500'."),
    click.option("--ray", metavar="ADDRESS", help="Send from the Ray cluster at HOST:PORT."),
    click.option("--ray-workers", type=click.IntRange(1, 1024), metavar="N", help="Else one a node."),
)
# fmt: on


@click.command()
@_traffic_options
@metric_option
@click.option("--dashboard", is_flag=True, help="Watch it live.")
@theme_option
@json_option
@lane_options
@request_options
@workload_options
def load(dashboard: bool, theme: str, as_json: bool, save: Path | None, no_save: bool, **flags: Any) -> None:
    """Load lanes by concurrency or rate, and sweep over steps."""
    from ..early_engine import start_engine

    process = start_engine(flags["env_file"])

    import tempfile

    from ...common.errors import InputError
    from ...race.client import Engine
    from ...race.config.load_plan import load_plan
    from ...race.results.load_report import json_pieces, results
    from ...race.results.summary import summarize
    from ...race.runs.run_file import each_record
    from ..confirm import confirm_cost, read_destination
    from ..flags_to_setup import read_setup
    from ..output.progress import follow
    from ..output.results import print_results, warn_if_unsaved
    from ..terminal import attach_terminal, show

    names = ("concurrency", "rate", "arrivals", "requests", "duration", "goodput", "ray", "ray_workers")
    shape = _shape(**{name: flags.pop(name) for name in names})
    plan = load_plan(read_setup(**flags, use_default_lanes=False), shape)
    destination = read_destination(save, no_save)
    if dashboard and not attach_terminal():
        raise InputError("--dashboard needs a terminal.")
    counts = [shape.expected_requests(step) for step in range(len(shape.steps))]
    confirm_cost(plan, None if None in counts else sum(filter(None, counts)))

    # Results are read back from the run file, so there is one even when none is to be kept.
    with tempfile.TemporaryDirectory() as scratch, Engine(process=process) as engine:
        run = engine.start_load(plan, destination or Path(scratch, "load.jsonl"), kept=bool(destination))
        if dashboard:
            from ...tui.screens.load import LiveLoadScreen

            show(LiveLoadScreen(engine, run), theme)
            engine.cancel()
        follow(engine, run)
        engine.close()
        if as_json:
            records = each_record(run.path) if run.path and run.path.is_file() else ()
            sys.stdout.writelines(json_pieces(run, results(run.header, records)))
        else:
            print_results(run, with_path=bool(destination))
    warn_if_unsaved(run)
    sys.exit(0 if summarize(run).passed else 1)
