"""A race's rounds as Markdown: each one's marks, why answers did not pass, and the answers themselves."""

from collections import Counter

from ..common.text import one_line
from ..race.results.case_grid import Grid, grid_of, reasons
from ..race.results.questions import question_in, reference_of, text_of, whole_reply_of
from ..race.runs.base import BaseRun
from ..race.runs.race_run import RaceRun, Round
from .markdown_syntax import ROWS_IN_VIEW, bullets, code_span, details, fenced, prompt_block, table_rows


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


def _reasons(run: RaceRun, titles: list[str]) -> list[str]:
    items = [
        f"Round {round_.number}, {title}, {trace.mark}: {code_span(' '.join(reasons(trace)))}"
        for round_ in run.timed_rounds
        for title, trace in zip(titles, round_.traces, strict=True)
        if trace.passed is False
    ]
    return details("Why answers did not pass", bullets(items), opened=len(items) <= ROWS_IN_VIEW)


def _replies(run: RaceRun, round_: Round, titles: list[str]) -> list[str]:
    blocks: list[str] = []
    for lane, (title, trace) in enumerate(zip(titles, round_.traces, strict=True)):
        if text := whole_reply_of(trace):
            facts = [trace.mark] if trace.mark and trace.passed is not None else []
            facts += ["picked blind"] if round_.picked == lane else []
            blocks += [f"{title}: {', '.join(facts)}" if facts else title, fenced(text)]
    # The answer of a lane that is to be replaced is already above.
    if run.header.against is None and (reference := reference_of(run, round_)):
        blocks += ["Reference", fenced(reference)]
    return blocks


def _earlier(run: RaceRun, round_: Round) -> list[str]:
    """What the lanes were sent before the question, unless the rounds above already show it."""
    if before := round_.previous:
        return [f"Each lane carries on from its own answer in round {before.number}."]
    sent = [*run.history(round_, 0), *round_.question.asked.messages]
    earlier = sent[:-1] if sent and sent[-1].role == "user" else sent
    return prompt_block(
        "\n".join(f"{message.role}: {text_of(message)}" for message in earlier), keep_end=True
    )


def _picks(run: RaceRun, titles: list[str]) -> list[str]:
    votes = Counter(round_.picked for round_ in run.rounds if round_.picked is not None)
    tally = ", ".join(f"{titles[lane]} {count:,}" for lane, count in votes.most_common())
    return [f"Blind picks: {tally}."] if votes else []


def _answers(run: RaceRun, grid: Grid, titles: list[str]) -> list[str]:
    if not grid.rows:
        title = "Answers in the last round" if len(run.rounds) > 1 else "Answers"
        last = run.rounds[-1]
        return details(title, [*_earlier(run, last), *_replies(run, last, titles)])
    blocks: list[str] = []
    for row in grid.rows:
        blocks += [f"#### Round {row.round.number}" + (f": {code_span(row.case)}" if row.case else "")]
        blocks += _earlier(run, row.round)
        blocks += [*prompt_block(question_in(run, row.round)), *_replies(run, row.round, titles)]
    return details("Answers", blocks)


def rounds_blocks(run: BaseRun, titles: list[str], with_text: bool) -> list[str]:
    """A load test has none."""
    if not isinstance(run, RaceRun):
        return []
    grid = grid_of(run)
    blocks = _picks(run, titles) + (_grid(grid, titles) if grid.rows else [])
    return blocks + _reasons(run, titles) + _answers(run, grid, titles) if with_text else blocks
