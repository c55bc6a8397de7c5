"""Prints a comparison of two runs, as a table or as JSON."""

import json
import math

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...common.text import DASH, counted, figure_with_unit, one_line
from ...race.results.compare import MIN_ROUNDS, Change, Comparison
from ...race.results.standings import counted_rounds

_STYLES = {"better": "bold green", "worse": "bold red", "changed": "bold"}


def _percent(change: Change) -> str:
    if change.fraction is None or math.isinf(change.fraction):
        return DASH
    return f"{change.fraction:+z.{1 if abs(change.fraction) < 0.1 else 0}%}"


def print_json(comparison: Comparison, regressions: list[str]) -> None:
    lanes = [
        {
            "lane": lane.name,
            "rounds": [len(lane.before.traces), len(lane.after.traces)],
            "failures": [lane.before.failures, lane.after.failures],
            "metrics": {
                field: {
                    "before": change.before,
                    "after": change.after,
                    "change": None if change.fraction == math.inf else change.fraction,
                    "finding": change.finding,
                }
                for field, change in lane.changes.items()
            },
        }
        for lane in comparison.lanes
    ]
    runs = {"before": comparison.before.header.id, "after": comparison.after.header.id}
    rest = {"removed": comparison.removed, "added": comparison.added, "warnings": comparison.warnings}
    click.echo(json.dumps({"schema": 1, **runs, "lanes": lanes, **rest, "regressions": regressions}))


def print_table(comparison: Comparison, regressions: list[str], gated: bool) -> None:
    console = Console(highlight=False)

    def say(sentence: str, style: str) -> None:
        console.print(Text(one_line(sentence, 1000), style), soft_wrap=True)

    for which, run in (("before", comparison.before), ("after", comparison.after)):
        title = f"{run.header.id} {run.name or ''} ({counted(len(counted_rounds(run)), 'round')})"
        console.print(Text.assemble((f"{which:8}", "dim"), one_line(title)))
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.columns[0].overflow = "fold"
    for heading in ("before", "after", "change"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for lane in comparison.lanes:
        if table.rows:
            table.add_row()
        table.add_row(Text(one_line(lane.name), "bold cyan"))
        if lane.before.failures or lane.after.failures:
            counts = [f"{side.failures} of {len(side.traces)}" for side in (lane.before, lane.after)]
            table.add_row("  failed", *counts, "", "worse" if lane.fails_more else "", style="red")
        for change in lane.changes.values():
            if change.before or change.after:
                sides = zip((change.before, change.after), change.estimated, strict=True)
                figures = [figure_with_unit(value, change.metric.unit, rough) for value, rough in sides]
                style = _STYLES.get(change.finding, "")
                finding = Text(change.finding, style or "dim")
                table.add_row(f"  {change.metric.label}", *figures, Text(_percent(change), style), finding)
    console.print("", table, "", sep="\n")
    if any(min(len(lane.before.traces), len(lane.after.traces)) < MIN_ROUNDS for lane in comparison.lanes):
        say(f"Telling a change from noise takes {MIN_ROUNDS} rounds in each run: use --rounds 5.", "dim")
    for which, names in (("first", comparison.removed), ("second", comparison.added)):
        if names:
            say(f"Only in the {which} run: {', '.join(names)}.", "yellow")
    for warning in comparison.warnings:
        say(warning, "yellow")
    for regression in regressions:
        say(f"✗ {regression}", "bold red")
    if gated and not regressions:
        say("✓ No regression.", "green")
