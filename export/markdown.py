"""A run as Markdown for a pull request.

Text that is not ours goes in code spans and fences. Backslashes would stop markup, but not a forge from
turning @names and addresses into mentions and links.
"""

import re
from collections.abc import Iterable

from ..common.text import counted, one_line, printable
from ..race.results.method import settings_in_words
from ..race.results.questions import question_in, reply_of
from ..race.results.summary import Summary, summarize
from ..race.results.tables import Table
from ..race.runs.playback import Playback
from ..race.runs.race_run import Run
from ..render.palette import lane_letter
from .options import ExportOptions

_PROMPT_SHOWN = 2000
_PROMPTS_LISTED = 20


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(found) + 1 for found in re.findall("`+", text))])


def _span(text: str) -> str:
    line = one_line(text, 2000) or " "
    ticks, pad = _backticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def _folded(title: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"] if blocks else []


def _list(items: Iterable[str]) -> list[str]:
    return [lines] if (lines := "\n".join(f"- {printable(item)}" for item in items)) else []


def _table(table: Table, titles: list[str]) -> list[str]:
    lines = [["", table.title, *table.headings], [":--", ":--", *("--:" for _ in table.columns)]]
    for row in table.rows:
        lines.append(
            [row.place, titles[row.lane], *(f"**{text}**" if best else text for text, best in row.cells)]
        )
    escaped = ([cell.replace("|", "\\|") for cell in cells[0 if table.ranked else 1 :]] for cells in lines)
    blocks = ["\n".join(f"| {' | '.join(cells)} |" for cells in escaped)]
    if table.note:
        blocks.append(
            f"{table.note}. The best figure in a column is in bold." if table.ranked else f"{table.note}."
        )
    return blocks


def _prompt(text: str) -> list[str]:
    if len(text) > _PROMPT_SHOWN:
        text = f"{text[:_PROMPT_SHOWN]}…"
    return [_fenced(text)] if text else []


def _questions(asked: list[str]) -> list[str]:
    if len(asked) == 1:
        return _prompt(asked[0])
    items = [_span(question) for question in asked[:_PROMPTS_LISTED]]
    if len(asked) > _PROMPTS_LISTED:
        items.append(f"and {len(asked) - _PROMPTS_LISTED:,} more")
    return _folded(counted(len(asked), "prompt"), _list(items))


def _failures(run: Run, numbers_only: bool) -> list[str]:
    found = (
        f"{_span(name)} ended with status {failure.status}"
        + ("." if numbers_only else f": {_span(failure.message)}")
        for round_ in run.timed_rounds
        for name, trace in zip(run.names, round_.traces, strict=True)
        if (failure := trace.failure)
    )
    return list(dict.fromkeys(found))


def _answers(run: Run, titles: list[str], several_prompts: bool) -> list[str]:
    last = run.rounds[-1]
    answers = zip(titles, map(reply_of, last.traces), strict=True)
    blocks = [block for title, text in answers if text for block in (title, _fenced(text))]
    if blocks and several_prompts:
        blocks = _prompt(question_in(run, last)) + blocks
    return _folded("Answers in the last round" if len(run.rounds) > 1 else "Answers", blocks)


def _method(summary: Summary) -> list[str]:
    lanes = {
        f"Lane {lane_letter(lane)}": ", ".join(
            filter(None, [spec.entry.lane, settings_in_words(spec.entry.settings)])
        )
        for lane, spec in enumerate(summary.run.header.lanes)
    }
    return _folded(
        "Method", _list(f"{name}: {_span(value)}" for name, value in (summary.method | lanes).items())
    )


def export(playback: Playback, options: ExportOptions) -> str:
    run = playback.final
    summary, race = summarize(run, quote=_span), run if isinstance(run, Run) else None
    titles = [
        f"{lane_letter(lane)} {_span(name)}" + (f" {_span(run.label(lane))}" if run.label(lane) else "")
        for lane, name in enumerate(run.names)
    ]
    heading = "### streamrace" if race else "### streamrace load"
    blocks = [f"{heading}: {_span(run.name)}" if run.name else heading, *_questions(summary.questions)]
    blocks.append(" ".join(summary.verdict))
    for table in summary.tables:
        blocks += _table(table, titles)
    blocks += _list(f"**{status}** {_span(text)}" for status, text in summary.requirements)
    blocks += _list([*(_failures(race, options.numbers_only) if race else ()), *summary.caveats])
    if race and not options.numbers_only:
        blocks += _answers(race, titles, len(summary.questions) > 1)
    return "\n\n".join(blocks + _method(summary)) + "\n"
