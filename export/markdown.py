"""A run as Markdown for a pull request.

Text that is not ours goes in code spans and fences. Backslashes would stop markup, but not a forge from
turning @names and addresses into mentions and links.
"""

import re

from ..race.caveats import caveats
from ..race.display import one_line, printable
from ..race.run import Run
from ..race.verdict import judge
from .outline import circumstances, reply_of, settings_in_words, standings_table
from .palette import lane_letter

_PROMPT_SHOWN = 2000


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(found) + 1 for found in re.findall("`+", text))])


def _span(text: str) -> str:
    line = one_line(text, 2000) or " "
    ticks, pad = _backticks(line, 1), " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def _folded(title: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"] if blocks else []


def _table(run: Run, titles: list[str]) -> list[str]:
    table = standings_table(run)
    rows = [
        ["", "lane", *(metric.heading for metric in table.metrics)],
        [":--", ":--", *["--:"] * len(table.metrics)],
    ]
    for row in table.rows:
        figures = [f"**{text}**" if best else text for text, best in row.figures]
        rows.append([row.outcome, titles[row.standing.lane].replace("|", "\\|"), *figures])
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return [lines, f"{table.basis}. The best figure in a column is in bold."]


def _failures(run: Run, names: list[str], numbers_only: bool) -> list[str]:
    found = {
        f"{name} ended with status {failure.status}"
        + ("." if numbers_only else f": {_span(failure.message)}"): None
        for round_ in run.rounds
        for name, trace in zip(names, round_.traces, strict=True)
        if (failure := trace.failure)
    }
    return list(found)


def run_to_markdown(run: Run, numbers_only: bool) -> str:
    header, names = run.header, [_span(name) for name in run.names]
    titles = [
        f"{lane_letter(lane)} {name}" + (f" {_span(run.label(lane))}" if run.label(lane) else "")
        for lane, name in enumerate(names)
    ]
    blocks = [f"### streamrace: {_span(run.name)}" if run.name else "### streamrace"]
    if not numbers_only:
        blocks.append(_fenced(header.prompt[:_PROMPT_SHOWN] + "…" * (len(header.prompt) > _PROMPT_SHOWN)))
    blocks += [judge(run, names=names).sentence, *_table(run, titles)]
    if remarks := _failures(run, names, numbers_only) + caveats(run, names=names):
        blocks.append("\n".join(f"- {printable(remark)}" for remark in remarks))
    if not numbers_only:
        answers = [
            (title, reply_of(trace)) for title, trace in zip(titles, run.rounds[-1].traces, strict=True)
        ]
        heading = "Answers in the last round" if len(run.rounds) > 1 else "Answers"
        blocks += _folded(
            heading, [part for title, text in answers if text for part in (title, _fenced(text))]
        )
    method = circumstances(run) | {
        f"Lane {lane_letter(lane)}": ", ".join(
            filter(None, [spec.entry.lane, settings_in_words(spec.entry.settings)])
        )
        for lane, spec in enumerate(header.lanes)
    }
    blocks += _folded("Method", ["\n".join(f"- {name}: {_span(value)}" for name, value in method.items())])
    return "\n\n".join(blocks) + "\n"
