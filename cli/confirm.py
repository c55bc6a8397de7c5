"""Checks with the user before a run starts: what is amiss in its cases, where it is saved, and its cost."""

import sys
from pathlib import Path

import click

from ..common.errors import InputError
from ..race.config.notices import notices
from ..race.config.setup import Setup
from ..race.plan.cost_estimate import ASK_FROM_USD, Estimate, estimate
from ..race.plan.plan import Plan
from ..race.runs.run_file import backup_for, check_save_path
from .output.messages import tell


def read_destination(save: Path | None, no_save: bool) -> Path | bool:
    if save and no_save:
        raise InputError("Give either --save or --no-save, not both.")
    if save:
        check_save_path(save)
        if backup := backup_for(save):
            tell(f"The run that is in {save} moves to {backup.name}.")
    return save or not no_save


def confirm(cost: Estimate | None, budget: float | None) -> None:
    """Prints what a large paid run may cost, and asks to go on if there is a terminal and no budget."""
    if cost:
        tell(cost.sentence)
        if cost.usd >= ASK_FROM_USD and sys.stdin.isatty() and sys.stderr.isatty() and not budget:
            click.confirm("Start? (--budget sets a limit, and skips this question)", abort=True, err=True)


def confirm_plan(setup: Setup, plan: Plan, requests: int | None) -> None:
    tell(*notices(setup, plan))
    confirm(estimate(plan, requests), plan.workload.budget)
