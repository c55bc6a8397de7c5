"""Prints a figure across saved runs, as a plot or as JSON."""

import json
from dataclasses import replace

import click
from rich.console import Console
from rich.text import Text

from ...common.text import figure_with_unit, one_line
from ...race.trend import Trend
from .plots import print_plots
from .tables import lane_title


def print_trend_json(trend: Trend) -> None:
    runs = [
        {"id": run.id, "name": run.name, "created": run.created.isoformat(), "workload": run.workload}
        for run in trend.runs
    ]
    lanes = [
        {"lane": lane, "step": step or None, "values": each} for (lane, step), each in trend.lines.items()
    ]
    report = {"schema": 1, "metric": trend.figure.key, "runs": runs, "lanes": lanes, "notes": trend.notes}
    click.echo(json.dumps(report))


def print_trend(trend: Trend) -> None:
    console = Console(highlight=False)
    console.print(Text(trend.title, "bold"))
    console.print(Text(one_line(trend.runs[-1].title, console.width), "dim"))
    for plot in trend.plots():
        console.print()
        for lane, points, *_ in plot.series:
            name = lane_title(lane, trend.names[lane] + (plot.title and f" at {plot.title}"))
            ends = [points[0], points[-1]][: len(points)]
            console.print(
                Text.assemble(name, "  ", " → ".join(figure_with_unit(y, plot.y.unit) for _, y in ends))
            )
        print_plots(console, [replace(plot, title="")])
    for note in trend.notes:
        console.print(Text(one_line(note), "yellow"))
