"""A run as Markdown for a pull request.

Text from users, models and servers goes in code spans and fences. Backslash escapes would stop markup, but
sites such as GitHub would still turn @names and URLs into mentions and links.
"""

import re
from collections import Counter
from collections.abc import Iterable

from ..common.text import counted, one_line, printable
from ..race.results.case_grid import Grid, reasons
from ..race.results.method import describe_settings
from ..race.results.questions import question_in, reply_of, text_of
from ..race.results.summary import Summary, summarize
from ..race.results.tables import Table
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun, Round
from ..render.palette import lane_letter
from .options import ExportOptions
from .overview.phrases import headline_and_rest

_PROMPT_SHOWN = 2000
ROWS_IN_VIEW = 30


def _backticks(text: str, minimum: int) -> str:
    return "`" * max([minimum, *(len(found) + 1 for found in re.findall("`+", text))])


def code_span(text: str) -> str:
    line = one_line(text, 2000) or " "
    ticks, pad = _backticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def details(title: str, blocks: list[str], opened: bool = False) -> list[str]:
    return [f"<details{' open' * opened}><summary>{title}</summary>", *blocks, "</details>"] if blocks else []


def bullets(items: Iterable[str]) -> list[str]:
    return [lines] if (lines := "\n".join(f"- {printable(item)}" for item in items)) else []


def table_rows(lines: list[list[str]]) -> str:
    escaped = ([cell.replace("|", "\\|") for cell in cells] for cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def _table(table: Table, titles: list[str]) -> list[str]:
    lines = [["", table.title, *table.headings], [":--", ":--", *("--:" for _ in table.columns)]]
    for row in table.rows:
        figures = (f"**{text}**" if best else text for text, best in row.cells)
        lines.append([row.place, titles[row.lane], *figures])
    blocks = [table_rows([cells[0 if table.ranked else 1 :] for cells in lines])]
    if table.note:
        key = (
            " Bold marks the best of the lanes that qualify."
            if any(c.best for r in table.rows for c in r.cells)
            else ""
        )
        blocks.append(f"{table.note}.{key}")
    return blocks


def _prompt(text: str, keep_end: bool = False) -> list[str]:
    if len(text) > _PROMPT_SHOWN:
        text = f"…{text[-_PROMPT_SHOWN:]}" if keep_end else f"{text[:_PROMPT_SHOWN]}…"
    return [_fenced(text)] if text else []


def _grid(grid: Grid, titles: list[str]) -> list[str]:
    lines = [["round", "case", *titles], ["--:", ":--", *("--:" for _ in titles)]]
    for row in grid.rows:
        asked = " ".join(code_span(each) for each in (row.case, one_line(row.question, 60)) if each)
        lines.append([str(row.round.number), asked, *map(str, row.cells)])
    if not any(asked for _, asked, *_ in lines[2:]):
        lines = [[number, *cells] for number, _, *cells in lines]
    return details(
        "Each round", [table_rows(lines), f"{grid.legend}."], opened=len(grid.rows) <= ROWS_IN_VIEW
    )


def _failures(run: RaceRun, numbers_only: bool) -> list[str]:
    found = Counter(
        (name, failure.status, "." if numbers_only else f": {code_span(failure.message)}")
        for round_ in run.timed_rounds
        for name, trace in zip(run.names, round_.traces, strict=True)
        if (failure := trace.failure)
    )
    rounds = len(run.timed_rounds)
    return [
        f"{code_span(name)} ended with status {status}"
        + (f" in {count:,} of {rounds:,} rounds{end}" if rounds > 1 else end)
        for (name, status, end), count in found.items()
    ]


def _reasons(run: RaceRun, titles: list[str]) -> list[str]:
    items = [
        f"Round {round_.number}, {title}, {trace.mark}: {code_span(' '.join(reasons(trace)))}"
        for round_ in run.timed_rounds
        for title, trace in zip(titles, round_.traces, strict=True)
        if trace.passed is False
    ]
    return details("Why answers did not pass", bullets(items), opened=len(items) <= ROWS_IN_VIEW)


def _replies(round_: Round, titles: list[str]) -> list[str]:
    blocks: list[str] = []
    for lane, (title, trace) in enumerate(zip(titles, round_.traces, strict=True)):
        if text := reply_of(trace):
            facts = [trace.mark if trace.passed is not None else "", "picked blind" * (round_.picked == lane)]
            blocks += [": ".join(filter(None, [title, ", ".join(filter(None, facts))])), _fenced(text)]
    if reference := round_.question.asked.reference:
        blocks += ["Reference", _fenced(text_of(reference))]
    return blocks


def _earlier(run: RaceRun, round_: Round) -> list[str]:
    """What the lanes were sent before the question, unless the rounds above already show it."""
    if before := round_.previous:
        return [f"Each lane carries on from its own answer in round {before.number}."]
    sent = [*run.history(round_, 0), *round_.question.asked.messages]
    earlier = sent[:-1] if sent and sent[-1].role == "user" else sent
    return _prompt("\n".join(f"{message.role}: {text_of(message)}" for message in earlier), keep_end=True)


def _picks(run: RaceRun, titles: list[str]) -> list[str]:
    votes = Counter(round_.picked for round_ in run.rounds if round_.picked is not None)
    tally = ", ".join(f"{titles[lane]} {count:,}" for lane, count in votes.most_common())
    return [f"Blind picks: {tally}."] if votes else []


def _answers(run: RaceRun, grid: Grid, titles: list[str]) -> list[str]:
    if not grid.rows:
        title = "Answers in the last round" if len(run.rounds) > 1 else "Answers"
        last = run.rounds[-1]
        return details(title, [*_earlier(run, last), *_replies(last, titles)])
    blocks: list[str] = []
    for row in grid.rows:
        blocks += [f"#### Round {row.round.number}" + (f": {code_span(row.case)}" if row.case else "")]
        blocks += _earlier(run, row.round)
        blocks += [*_prompt(question_in(run, row.round)), *_replies(row.round, titles)]
    return details("Answers", blocks)


def _subject(summary: Summary) -> list[str]:
    """What was raced, and the question if there was only one."""
    run = summary.run
    lanes, named = counted(len(run.names), "lane"), f", named {code_span(run.name)}" if run.name else ""
    what = f"A streamrace {'race' if isinstance(run, RaceRun) else 'load test'} of {lanes}"
    if summary.title and summary.title not in summary.questions:
        return [f"{what} on {summary.title}{named}."]
    return [f"{what}{named}{':' if summary.title else '.'}", *_prompt(summary.title)]


def _method(summary: Summary) -> list[str]:
    facts = dict(summary.method)
    for lane, spec in enumerate(summary.run.header.lanes):
        parts = [spec.entry.lane, describe_settings(spec.entry.settings)]
        facts[f"Lane {lane_letter(lane)}"] = ", ".join(filter(None, parts))
    return details("Method", bullets(f"{name}: {code_span(value)}" for name, value in facts.items()))


def export(playback: Playback, options: ExportOptions) -> str:
    run = playback.final.with_screen_names()
    summary, race = summarize(run, quote=code_span), run if isinstance(run, RaceRun) else None
    titles = [
        f"{lane_letter(lane)} {code_span(name)}"
        + (f" {code_span(run.label(lane))}" if run.label(lane) else "")
        for lane, name in enumerate(run.names)
    ]
    headline, grounds = headline_and_rest(summary.verdict[0])
    blocks = [f"### {headline}", *filter(None, [grounds, " ".join(summary.verdict[1:])]), *_subject(summary)]
    blocks += _picks(race, titles) if race else []
    for table in summary.tables:
        blocks += _table(table, titles)
    blocks += bullets(f"**{status}** {code_span(text)}" for status, text in summary.requirements)
    blocks += bullets([*(_failures(race, options.numbers_only) if race else ()), *summary.caveats])
    blocks += _grid(summary.grid, titles) if summary.grid.rows else []
    if race and not options.numbers_only:
        blocks += _reasons(race, titles) + _answers(race, summary.grid, titles)
    return "\n\n".join(blocks + _method(summary)) + "\n"
