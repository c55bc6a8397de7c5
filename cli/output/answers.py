"""Prints what the lanes answered. A load test keeps no answers."""

from rich.console import Console
from rich.text import Text

from ...common.text import counted, duration, figure_with_unit, one_line
from ...race.metrics.trace import Trace
from ...race.results.case_grid import failed_checks, grid_of
from ...race.results.questions import whole_reply_of
from ...race.results.summary import Summary
from ...race.runs.base import BaseRun
from ...race.runs.race_run import RaceRun
from .cases import MARK_STYLES, print_cases, print_grid
from .findings import print_lines, wrapped
from .tables import lane_title, named

_ANSWER_SHOWN, _FEW_ANSWERS = 600, 24


def _answer(trace: Trace) -> Text:
    whole = whole_reply_of(trace)
    text = Text(whole[:_ANSWER_SHOWN])
    if len(whole) > _ANSWER_SHOWN:
        text.append(f" … {counted(len(whole) - _ANSWER_SHOWN, 'more character')}", "dim")
    return text


def _reasons(trace: Trace) -> list[Text]:
    """The summary itself says why a request failed."""
    reasons = [] if trace.failure else failed_checks(trace)
    return [Text(one_line(reason, 1000), MARK_STYLES.get(trace.mark, "")) for reason in reasons]


def _notes(trace: Trace) -> list[Text]:
    return [Text(one_line(note), "yellow") for note in trace.notes]


def _server_figures(trace: Trace) -> Text:
    """The server's own timings, if it gave a queue time, which a local lane never does."""
    if trace.server.queue_ms is None:
        return Text()
    times = {"queue": trace.server.queue_ms, "first token": trace.server.first_token_ms}
    parts = [f"{name} {duration(ms)}" for name, ms in times.items() if ms is not None]
    for name in ("prefill", "decode"):
        if isinstance(speed := trace.facts.get(f"server_{name}_tokens_per_s"), int | float):
            parts.append(f"{name} {figure_with_unit(speed, 'tok/s')}")
    return Text(f"By the server's own clock: {', '.join(parts)}.", "dim")


def _blocks(console: Console, summary: Summary, said: list[list[Text]]) -> list[Text]:
    """Each lane's name, with what there is to say under it."""
    lines: list[Text] = []
    for lane, texts in enumerate(said):
        if rows := [row for text in texts for row in wrapped(console, text, 2)]:
            lines += [named(summary, lane, console.width - len("AA ")), *rows, Text()]
    return lines


def brief_answers(console: Console, run: BaseRun, summary: Summary, room: int) -> list[Text]:
    """If there was one round: its answers, cut to fit in these lines, but with at least one for each."""
    traces = run.timed_rounds[0].traces if isinstance(run, RaceRun) and len(run.timed_rounds) == 1 else []
    whole = _blocks(
        console, summary, [[Text(whole_reply_of(each)), *_reasons(each), *_notes(each)] for each in traces]
    )
    if len(whole) <= max(room, 0):
        return whole
    said = ([*_reasons(each), Text(one_line(whole_reply_of(each), 4000)), *_notes(each)] for each in traces)
    starts = {lane: Text(" ").join(filter(None, texts)) for lane, texts in enumerate(said) if any(texts)}
    lines: list[Text] = []
    for number, (lane, start) in enumerate(starts.items()):
        letter = lane_title(lane, "")
        share = max((room - 1 - len(lines)) // (len(starts) - number), 1)
        first, *rest = rows = wrapped(console, start, 4)
        rows = [Text.assemble(" ", letter, first[1 + letter.cell_len :]), *rest[: share - 1]]
        if len(rest) >= share:
            rows[-1].truncate(console.width - 2)
            rows[-1].append(" …", "dim")
        lines += rows
    return [*lines, Text()]


def print_answers(console: Console, run: BaseRun, summary: Summary, whole: bool) -> None:
    """The cases' marks and the answers that did not pass or, with one question, its latest answers."""
    if not (isinstance(run, RaceRun) and run.rounds):
        return
    if (grid := grid_of(run)).rows:
        whole = whole or len(grid.rows) * len(run.names) <= _FEW_ANSWERS
        print_grid(console, run, grid, whole)
        print_cases(console, run, grid, whole)
    traces, is_one_question = run.rounds[-1].traces, not (grid.rows or summary.varies)
    said = [[_answer(each), *_reasons(each)] if is_one_question else [] for each in traces]
    for texts, trace in zip(said, traces, strict=True):
        texts += [*_notes(trace), _server_figures(trace)]
    print_lines(console, _blocks(console, summary, said))
