"""Prints a figure across saved runs: a bar for each run, in a chart for each lane."""

import json

import click
from rich.console import Console
from rich.text import Text

from ...common.text import counted, figure, figure_with_unit, one_line
from ...race.metrics.definitions import METRICS
from ...race.trend import Trend
from .tables import lane_title

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_ROWS = 4
_GUTTER = 9
_WIDEST_BAR = 8


def print_trend_json(trend: Trend) -> None:
    runs = [{"id": run.id, "name": run.name, "created": run.created.isoformat()} for run in trend.runs]
    lanes = [
        {"lane": lane, "step": step or None, "values": each} for (lane, step), each in trend.lines.items()
    ]
    report = {"schema": 1, "metric": trend.figure.key, "runs": runs, "lanes": lanes, "notes": trend.notes}
    click.echo(json.dumps(report))


def _chart(values: list[float | None], unit: str, each: int, colour: str) -> list[Text]:
    """Bars from zero, so that noise does not look like a trend."""
    top, gap = max(value or 0 for value in values), " " if each > 1 else ""
    heights = [max(round(value / top * _ROWS * 8), 1) if value else 0 for value in values]
    rows = []
    for row in reversed(range(_ROWS)):
        label = f"{figure(top, unit)} ┤" if top and row == _ROWS - 1 else "│" if row else "0 ┤"
        bars = (_EIGHTHS[min(max(height - row * 8, 0), 8)] * (each - len(gap)) + gap for height in heights)
        rows.append(Text.assemble((label.rjust(_GUTTER), "dim"), ("".join(bars).rstrip(), colour)))
    return rows


def _dates(trend: Trend, count: int, each: int) -> Text:
    """A label under each bar that has room for one, counting back from the newest."""
    times = [run.created for run in trend.runs[-count:]]
    form = "%H:%M" if times[0].date() == times[-1].date() else "%m-%d"
    apart = -(-6 // each)
    first = (count - 1) % apart
    labels = "".join(time.strftime(form).ljust(apart * each) for time in times[first::apart])
    return Text((" " * (_GUTTER + first * each) + labels).rstrip(), "dim")


def print_trend(trend: Trend) -> None:
    console = Console(highlight=False)
    room = max(console.width - _GUTTER - 5, 1)
    count = min(len(trend.runs), room)
    each, lanes = min(room // count, _WIDEST_BAR), list(dict.fromkeys(lane for lane, _ in trend.lines))
    median = "median " if trend.figure.percent == 50 and trend.figure.field in METRICS else ""
    title = f"{median}{trend.figure.label} in {counted(count, 'run')}, oldest first"
    console.print(Text(title[0].upper() + title[1:], "bold"))
    for (lane, step), line in trend.lines.items():
        if known := [value for value in line[-count:] if value is not None]:
            name = lane_title(lanes.index(lane), f"{lane} at {step}" if step else lane)
            ends = [known[0], known[-1]][: len(known)]
            story = " → ".join(figure_with_unit(value, trend.unit) for value in ends)
            console.print("", Text.assemble(name, f"  {story}"), sep="\n")
            chart = _chart(line[-count:], trend.unit, each, str(name.style))
            console.print(*chart, _dates(trend, count, each), sep="\n", soft_wrap=True)
    for note in trend.notes:
        console.print(Text(one_line(note), "yellow"))
