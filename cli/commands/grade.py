"""`streamrace grade`: marks a saved run's answers again."""

from pathlib import Path
from typing import Any

import click

from .. import options
from ..options import Command, option, section

_CHECKS = section(
    "Cases",
    option(
        "--cases cases_file FILE", "Take each case's checks and reference from this file.", type=click.Path()
    ),
    option("--expect TEXT", "The check for cases that have none of their own."),
)
_CHECK_JUDGE = section(
    "Verdict",
    option(
        "--check-judge", "Also judge the answers that fail your own checks, to see how often the two agree."
    ),
)
_VERDICT = [*options.JUDGING, *_CHECK_JUDGE, *options.REQUIRE]
_OPTIONS = [*_CHECKS, *_VERDICT, *options.KEYS, *options.BUDGET, *options.OUTPUT]


@click.command(cls=Command, params=_OPTIONS, epilog=options.WHAT_A_RUN_IS)
@click.argument("run")
def grade(
    run: str, check_judge: bool, save: Path | None, no_save: bool, details: bool, as_json: bool, **flags: Any
) -> None:
    """Mark a saved run's answers again, and save that as a new run. Nothing is sent to its lanes."""
    import tempfile

    from ...race.client import Engine
    from ...race.config.regrading import regrading_of
    from ...race.config.sources import grading_setup
    from ...race.history import find_run
    from ...race.plan.cost_estimate import estimate_judging
    from ...race.runs.playback import Playback
    from ..confirm import confirm, read_destination
    from ..output.messages import tell
    from ..output.progress import follow
    from ..output.results import report_and_exit

    regrading = regrading_of(Playback.open(find_run(run)), grading_setup(**flags), check_judge)
    destination = read_destination(save, no_save)
    tell(*regrading.notices)
    if judging := regrading.judging:
        confirm(estimate_judging(judging), judging.budget)
    # A load test's results are read back from its file, so there is one even when none is to be kept.
    with tempfile.TemporaryDirectory() as scratch, Engine() as engine:
        graded = engine.regrade(regrading, destination or Path(scratch, "run.jsonl"), kept=bool(destination))
        follow(engine, graded)
        report_and_exit(graded, as_json, details)
