"""Prints what each lane made of each question."""

from rich.console import Console
from rich.text import Text

from ...common.errors import InputError, did_you_mean
from ...common.text import counted, listed, one_line
from ...export.html.expectations import checks_in_words
from ...race.metrics.metric import Metric
from ...race.metrics.trace import Mark, Trace
from ...race.results.case_grid import Grid, GridRow, cell_of, grid_of, reasons
from ...race.results.questions import beside_reference, reference_of, reply_of, steps_of, text_of
from ...race.runs.base import BaseRun
from ...race.runs.race_run import RaceRun, Round
from ...render.lines import shorten
from .findings import print_lines, wrapped
from .tables import lane_title, print_by_lane, widths_of

MARK_STYLES: dict[Mark | None, str] = {
    "right": "green",
    "wrong": "red",
    "cut off": "yellow",
    "failed": "magenta",
}

_MOST_ROWS, _MOST_FAULTS = 24, 5
_NARROWEST_HEADING, _NARROWEST_LABEL, _WIDEST_LABEL = 12, 24, 64


def print_grid(console: Console, run: RaceRun, grid: Grid, whole: bool) -> None:
    """Unless it is wanted `whole`, a long grid keeps the rounds in which something went wrong."""
    rows = grid.rows
    if not whole and len(rows) > _MOST_ROWS:
        rows = ([row for row in rows if row.has_fault] or rows)[:_MOST_ROWS]
    heading_room = max(
        (console.width - _NARROWEST_LABEL * 3 // 2) // len(run.names) - 4, _NARROWEST_HEADING - 2
    )
    names = tuple(run.screen_names)
    headings = [lane_title(lane, name, heading_room, names) for lane, name in enumerate(names)]
    times = max(len(cell.time) for row in rows for cell in row.cells)
    cells = [
        [
            Text(str(cell._replace(time=cell.time.rjust(times))), MARK_STYLES.get(cell.mark, ""))
            for cell in row.cells
        ]
        for row in rows
    ]
    spare = console.width - max(widths_of(headings, cells)) * len(names)
    room = min(max(spare, _NARROWEST_LABEL), _WIDEST_LABEL)
    digits = len(str(rows[-1].round.number))
    print_by_lane(console, [Text("round"), *(_label(row, digits, room) for row in rows)], headings, cells)
    left_out = f"\n{len(rows)} of {len(grid.rows):,} rounds are shown." if len(rows) < len(grid.rows) else ""
    console.print(Text(f"{grid.legend}{left_out}\n", "dim"))


def _label(row: GridRow, digits: int, room: int) -> Text:
    case = f"{row.case}  " if row.case else ""
    label = Text.assemble((f"{row.round.number:>{digits}}  ", "dim"), (case, "bold"), row.question)
    label.truncate(room, overflow="ellipsis")
    return label


def print_cases(console: Console, run: RaceRun, grid: Grid, whole: bool) -> None:
    """The start of each answer that did not pass, with why. `whole` adds the other answers."""
    chosen = [
        (row, lanes) for row in grid.rows if (lanes := range(len(run.names)) if whole else _wrong_in(row))
    ]
    shown = chosen if whole else chosen[:_MOST_FAULTS]
    for row, lanes in shown:
        console.print(_label(row, 1, console.width))
        if reference := reference_of(run, row.round):
            _print_indented(console, Text.assemble(("Reference: ", "dim"), _start(reference, console)), 2)
        for lane in lanes:
            _print_lane(console, run, row.round, lane, grid.metric, in_full=False)
        console.print()
    if more := len(chosen) - len(shown):
        console.print(Text(f"{counted(more, 'more round')} had a wrong or cut-off answer.", "dim"))
    if run.is_kept:
        every = "" if whole else "--all for every answer, and "
        console.print(Text(f"`runs show` takes {every}--round N for one round in full.\n", "dim"))


def _wrong_in(row: GridRow) -> list[int]:
    return [
        lane for lane, each in enumerate(row.round.traces) if each.passed is False and each.mark != "failed"
    ]


def print_rounds(run: BaseRun, wanted: str) -> None:
    """The round with this number, or else every round of the case with this id."""
    if not isinstance(run, RaceRun):
        raise InputError("A load test has no rounds. Export it as .csv for each request's answer.")
    console, metric = Console(highlight=False), grid_of(run).metric
    cases = {str(number): each.question.case for number, each in enumerate(run.timed_rounds, start=1)}
    of_case = [number for number, case in cases.items() if case == wanted]
    if not (numbers := [wanted] if wanted in cases else of_case):
        if wanted.isdecimal():
            raise InputError(f"There is no round {wanted}: the run has {counted(len(cases), 'round')}.")
        hint = did_you_mean(wanted, [*cases.values()])
        raise InputError(f"The run has no case {wanted!r}.{hint} Give a round's number or a case's id.")
    for number in numbers:
        _print_round(console, run, int(number), metric)
        console.print()
    if of_case and numbers[0] not in of_case:
        console.print(Text(f"For case {wanted}, see round {listed(of_case)}.", "yellow"))


def _print_round(console: Console, run: RaceRun, number: int, metric: Metric) -> None:
    """Its conversation, the reference, and each answer with its checks."""
    round_ = run.timed_rounds[number - 1]
    question = round_.question
    console.print(Text(f"Round {number}: case {one_line(question.case)}, turn {question.turn}\n", "bold"))
    said = [("system", _start(question.settings.system or run.header.settings.system or "", console))]
    said += [(each.role, text_of(each)) for each in (*question.recorded, *question.asked.messages)]
    said += [("reference", reference_of(run, round_))]
    checks = checks_in_words(question.expect) if question.expect else ()
    said += [("a right answer", "\n".join(one_line(check, 2000) for check in checks))]
    for role, text in filter(lambda pair: pair[1], said):
        console.print(Text(role, "dim"))
        _print_indented(console, Text(text), 2)
    for lane in range(len(run.names)):
        console.print()
        _print_lane(console, run, round_, lane, metric, in_full=True)


def _print_lane(
    console: Console, run: RaceRun, round_: Round, lane: int, metric: Metric, in_full: bool
) -> None:
    trace, indent = round_.traces[lane], 0 if in_full else 2
    style = MARK_STYLES.get(trace.mark, "")
    title = Text.assemble(
        lane_title(lane, run.screen_names[lane]), "  ", (str(cell_of(trace, metric)), style)
    )
    _print_indented(console, title, indent)
    if in_full:
        parts = beside_reference(run, round_, lane)
        _print_indented(console, Text(steps_of(trace), "dim"), indent + 2)
        answer = Text.assemble(*((text, f"{style} underline" if differs else "") for text, differs in parts))
    else:
        answer = Text(_start(reply_of(trace), console))
    _print_indented(console, answer, indent + 2)
    for reason in _every_reason(trace) if in_full else reasons(trace):
        _print_indented(console, Text(f"↳ {one_line(reason, 1000)}", style), indent + 2)


def _every_reason(trace: Trace) -> list[str]:
    """Adds the judge's reason for a pass, or for failing an answer that also failed a check."""
    found, judged = reasons(trace), trace.judged
    if judged and (judged.passed or (judged.passed is False and trace.grade and trace.grade.failed)):
        verdict = "passed" if judged.passed else "failed"
        found.append(f"The judge {verdict} it: {judged.reason or 'no reason given.'}")
    return found


def _start(text: str, console: Console) -> str:
    return shorten(one_line(text, 1000), max(console.width * 2 - 30, 40))


def _print_indented(console: Console, text: Text, indent: int) -> None:
    print_lines(console, wrapped(console, text, indent))
