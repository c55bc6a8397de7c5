"""A finished run, printed."""

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..export.palette import lane_letter
from ..race.activity import activity
from ..race.caveats import caveats
from ..race.display import counted, duration, figure, figure_with_unit, one_line, ordinal, printable
from ..race.load.fold import LoadRun
from ..race.metrics import METRICS
from ..race.run import Run
from ..race.spread_table import ruling_lines, spread_rows
from ..race.standings import Standing, best_lanes, counted_rounds, rank, shown_metrics
from ..race.trace import Trace
from ..race.verdict import judge

_ANSWER_SHOWN = 600
# The terminal's own colours, since its background is not known.
_LANE_COLOURS = ("blue", "yellow", "green", "magenta", "cyan", "red")


def lane_title(lane: int, name: str) -> Text:
    return Text(f"{lane_letter(lane)} {one_line(name)}", _LANE_COLOURS[lane % len(_LANE_COLOURS)])


def _name(run: Run, lane: int) -> Text:
    name = lane_title(lane, run.names[lane])
    return name + Text(f" {run.label(lane)}", "dim") if run.label(lane) else name


def _answer(trace: Trace) -> Text:
    calls = [f"→ {name}({arguments})" for name, arguments in trace.tool_calls]
    vector = [f"a vector of {trace.dimensions:,} dimensions"] if trace.dimensions else []
    whole = "\n".join([trace.text.strip(), *calls, *vector]).strip()
    text = Text(printable(whole[:_ANSWER_SHOWN]))
    if len(whole) > _ANSWER_SHOWN:
        text.append(f" … {counted(len(whole) - _ANSWER_SHOWN, 'more character')}", "dim")
    return text


def _server_figures(trace: Trace) -> Text:
    """Only where a server gave a queue time, which an in-process lane never does."""
    if trace.server.queue_ms is None:
        return Text()
    times = {"queue": trace.server.queue_ms, "first token": trace.server.first_token_ms}
    parts = [f"{name} {duration(ms)}" for name, ms in times.items() if ms is not None]
    for name in ("prefill", "decode"):
        if isinstance(speed := trace.facts.get(f"server_{name}_tokens_per_s"), int | float):
            parts.append(f"{name} {figure_with_unit(speed, 'tok/s')}")
    return Text(f"By the server's own clock: {', '.join(parts)}.", "dim")


def _outcome(standing: Standing) -> Text:
    if len(standing.traces) > 1 and standing.failures:
        return Text(f"{standing.failures}/{len(standing.traces)} failed", "red")
    if standing.place:
        return Text(ordinal(standing.place))
    return Text(activity(standing.traces[-1], 0), "red" if standing.failures else "")


def _table(run: Run, width: int) -> Table:
    rounds = counted_rounds(run)
    standings = rank(rounds, METRICS[run.header.metric])
    metrics = shown_metrics(standings, METRICS[run.header.metric])
    caption = f"medians of {counted(len(rounds), 'round')}" if len(rounds) > 1 else None
    table = Table(
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
        show_edge=False,
        caption=caption,
        caption_justify="right",
    )
    table.add_column(no_wrap=True)
    table.add_column("lane", overflow="fold")
    for metric in metrics:
        table.add_column(
            metric.heading if width >= 100 else metric.short_heading, justify="right", no_wrap=True
        )
    best = [best_lanes(standings, metric) for metric in metrics]
    for standing in standings:
        cells = [
            Text(
                figure(standing.value(m), m.unit, standing.is_estimated(m)),
                "bold" if standing.lane in b else "",
            )
            for m, b in zip(metrics, best, strict=True)
        ]
        table.add_row(_outcome(standing), _name(run, standing.lane), *cells)
    return table


def _spread(run: Run, standings: list[Standing], width: int) -> Table:
    """Where names would have to be folded, the letters do: the table above has both."""
    metric = METRICS[run.header.metric]
    headings, *rows = spread_rows(standings, metric)
    table = figure_table(metric.label, headings)
    figures = sum(max(map(len, column)) + 2 for column in zip(headings, *rows, strict=True))
    named = figures + max(map(len, run.names)) + 3 <= width
    for standing, row in zip(standings, rows, strict=True):
        table.add_row(lane_title(standing.lane, run.names[standing.lane] * named), *row)
    return table


def figure_table(corner: str, headings: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    table.add_column(corner, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def print_rulings(console: Console, lines: list[tuple[str, str]]) -> None:
    if lines:
        console.print()
    for ruling, about in lines:
        colour = {"pass": "green", "fail": "red"}.get(ruling, "yellow")
        console.print(Text.assemble((f"{ruling:<11}", colour), one_line(about)))


def print_results(run: Run, with_answers: bool = True) -> None:
    console = Console(highlight=False)
    for lane in range(len(run.names) if run.rounds else 0):
        traces = [round_.traces[lane] for round_ in run.rounds]
        lines = [_answer(traces[-1])] if with_answers else []
        for failure in dict.fromkeys(trace.failure for trace in traces if trace.failure):
            lines += [Text(one_line(failure.message, 1000), "red"), Text(one_line(failure.advice), "dim")]
        lines += [Text(one_line(note), "yellow") for note in traces[-1].notes]
        lines.append(_server_figures(traces[-1]))
        if any(lines):
            console.print(
                _name(run, lane), Padding(Text("\n").join(filter(None, lines)), (0, 0, 1, 2), expand=False)
            )
    console.print(_table(run, console.width))
    standings = rank(counted_rounds(run), METRICS[run.header.metric])
    if len(counted_rounds(run)) > 1:
        console.print("", _spread(run, standings, console.width))
    print_rulings(console, ruling_lines(run, standings))
    console.print(Text("\n" + printable(judge(run).sentence), "bold"))
    for caveat in caveats(run):
        console.print(Text(printable(caveat), "dim"))
    if run.path and not run.save_error:
        console.print(Text(f"Saved to {printable(str(run.path))}", "dim"), soft_wrap=True)


def warn_if_unsaved(run: Run | LoadRun) -> None:
    if run.save_error:
        click.echo(printable(f"The run could not be saved whole to {run.path}: {run.save_error}."), err=True)
