"""A run as Markdown for a pull request.

Text that is not ours goes in code spans and fences. Backslashes would stop markup, but not a forge from
turning @names and addresses into mentions and links.
"""

import re
from collections.abc import Iterable

from ..common.text import counted, one_line, printable
from ..race.metrics.definitions import METRICS
from ..race.results import load_verdict
from ..race.results.caveats import caveats
from ..race.results.load_table import table_of
from ..race.results.questions import opening_question, question_in, questions
from ..race.results.summary import circumstances, reply_of, settings_in_words, standings_table
from ..race.results.tables import ruling_lines, spread_rows
from ..race.results.verdict import judge
from ..race.runs.load_run import LoadRun
from ..race.runs.race_run import Run
from ..render.palette import lane_letter

_PROMPT_SHOWN = 2000
_PROMPTS_LISTED = 20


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


def _table(headings: list[str], rows: list[list[str]], words: int = 1) -> str:
    """The first `words` columns are text, and the rest figures."""
    rule = [":--"] * words + ["--:"] * (len(headings) - words)
    escaped = ([cell.replace("|", "\\|") for cell in cells] for cells in [headings, rule, *rows])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def _list(items: Iterable[str]) -> list[str]:
    return [lines] if (lines := "\n".join(f"- {printable(item)}" for item in items)) else []


def _standings(run: Run, titles: list[str]) -> list[str]:
    table = standings_table(run)
    rows = [
        [
            row.standing.outcome,
            titles[row.standing.lane],
            *(f"**{text}**" if best else text for text, best in row.figures),
        ]
        for row in table.rows
    ]
    blocks = [
        _table(["", "lane", *(metric.heading for metric in table.metrics)], rows, words=2),
        f"{table.basis}. The best figure in a column is in bold.",
    ]
    standings, metric = [row.standing for row in table.rows], METRICS[run.header.metric]
    if len(standings[0].traces) > 1:
        headings, *spread = spread_rows(standings, metric)
        named = [[titles[standing.lane], *row] for standing, row in zip(standings, spread, strict=True)]
        blocks.append(_table([metric.label, *headings], named))
    return blocks + _rulings(ruling_lines(run, standings))


def _rulings(lines: list[tuple[str, str]]) -> list[str]:
    return _list(f"**{ruling}** {_span(about)}" for ruling, about in lines)


def _prompt(text: str) -> list[str]:
    return [_fenced(text[:_PROMPT_SHOWN] + "…" * (len(text) > _PROMPT_SHOWN))] if text else []


def _opening(run: Run | LoadRun, title: str, asked: list[str]) -> list[str]:
    shown = _prompt(asked[0])
    if len(asked) > 1:
        more = [f"and {len(asked) - _PROMPTS_LISTED:,} more"] * (len(asked) > _PROMPTS_LISTED)
        shown = _folded(counted(len(asked), "prompt"), _list([*map(_span, asked[:_PROMPTS_LISTED]), *more]))
    return [f"### {title}: {_span(run.name)}" if run.name else f"### {title}", *shown]


def _method(run: Run | LoadRun) -> list[str]:
    method = circumstances(run) | {
        f"Lane {lane_letter(lane)}": ", ".join(
            filter(None, [spec.entry.lane, settings_in_words(spec.entry.settings)])
        )
        for lane, spec in enumerate(run.header.lanes)
    }
    return _folded("Method", _list(f"{name}: {_span(value)}" for name, value in method.items()))


def _failures(run: Run, names: list[str], numbers_only: bool) -> list[str]:
    found = {
        f"{name} ended with status {failure.status}"
        + ("." if numbers_only else f": {_span(failure.message)}"): None
        for round_ in run.timed_rounds
        for name, trace in zip(names, round_.traces, strict=True)
        if (failure := trace.failure)
    }
    return list(found)


def run_to_markdown(run: Run, numbers_only: bool) -> str:
    names = [_span(name) for name in run.names]
    titles = [
        f"{lane_letter(lane)} {name}" + (f" {_span(run.label(lane))}" if run.label(lane) else "")
        for lane, name in enumerate(names)
    ]
    blocks = _opening(run, "streamrace", asked := questions(run))
    blocks += [judge(run, names=names).sentence, *_standings(run, titles)]
    blocks += _list(_failures(run, names, numbers_only) + caveats(run, names=names))
    if not numbers_only:
        answers = [
            (title, reply_of(trace)) for title, trace in zip(titles, run.rounds[-1].traces, strict=True)
        ]
        heading = "Answers in the last round" if len(run.rounds) > 1 else "Answers"
        parts = [part for title, text in answers if text for part in (title, _fenced(text))]
        question = _prompt(question_in(run, run.rounds[-1])) if parts and len(asked) > 1 else []
        blocks += _folded(heading, question + parts)
    return "\n\n".join(blocks + _method(run)) + "\n"


def load_to_markdown(run: LoadRun) -> str:
    table, names = table_of(run), [_span(name) for name in run.names]
    rows = [
        [f"{lane_letter(outcome.lane)} {names[outcome.lane]}", *row]
        for outcome, row in zip(table.outcomes, table.rows, strict=True)
    ]
    blocks = _opening(run, "streamrace load", [opening_question(run.header)])
    blocks += [" ".join(load_verdict.sentences(run, _span)), _table(["lane", *table.headings], rows)]
    blocks += _rulings(load_verdict.ruling_lines(run)) + _list(load_verdict.caveats(run, _span))
    return "\n\n".join(blocks + _method(run)) + "\n"
