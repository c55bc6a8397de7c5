"""The dialog with one round in full: what was asked, the reference, and why each answer passed or not."""

from collections.abc import Callable
from typing import ClassVar

import msgspec
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.content import Content

from ...common.text import one_line
from ...race.results.case_grid import SIGNS, cell_of, reasons
from ...race.results.questions import beside_reference, reference_of, steps_of, text_of
from ...race.runs.race_run import RaceRun, Round
from ...render.text.wrap import wrap_styled
from ...render.view import View
from ..widgets.key_hints import Hint
from .text_page import Page, TextDialog

_LABEL = 11
# Enough to judge by. The panes have every answer whole.
_ROWS_OF_CONTEXT, _ROWS_OF_ANSWER, _CHARACTERS = 4, 12, 4000


def _write_question(page: Page, run: RaceRun, round_: Round, prompt: str) -> None:
    styles, question = page.styles, round_.question

    def write(label: str, text: str, style: Style, rows: int | None = None) -> None:
        page.write(text[:_CHARACTERS], style, [Segment(label.ljust(_LABEL), styles.faint)], rows)

    said = [(each.role, text_of(each)) for each in (*question.recorded, *question.asked.messages)]
    *context, (role, last) = said or [("user", "")]
    for who, text in [("system", question.settings.system or run.header.settings.system), *context]:
        write(who, text or "", styles.muted, _ROWS_OF_CONTEXT)
    write(role, last or prompt, styles.strong, _ROWS_OF_ANSWER)
    if question.expect:
        expected = msgspec.json.format(msgspec.json.encode(question.expect), indent=0).decode()
        write("expected", expected, styles.accent, _ROWS_OF_ANSWER)
    write("reference", reference_of(run, round_), styles.text)


def _write_answers(page: Page, run: RaceRun, round_: Round, view: View) -> None:
    """Every lane's outcome with its reasons, and then the answers."""
    styles, room = page.styles, min(max(map(cell_len, view.names)), page.width // 2)
    indent, differing = styles.blank(2), styles.for_mark("wrong") + Style(underline=True)
    page.add([[]])
    for lane in view.lanes:
        trace, name = lane.trace, styles.fit([view.title_of(lane, room)], room + 5)
        mark = (
            [Segment(f"{SIGNS[trace.mark]} {trace.mark}  ", styles.for_mark(trace.mark))]
            if trace.mark
            else []
        )
        page.add([[*name, *mark, Segment(cell_of(trace, view.metric).time, styles.muted)]])
        for why in reasons(trace):
            page.write(one_line(why, 1000), styles.text, indent)
    for lane in view.lanes:
        page.section(view.title_of(lane, room))
        page.write(steps_of(lane.trace)[:_CHARACTERS], styles.muted, indent)
        parts = beside_reference(run, round_, lane.index)
        if len(parts) == 1:
            page.write(parts[0][0][:_CHARACTERS], styles.text, indent, _ROWS_OF_ANSWER)
        else:
            line = [Segment(text, differing if differs else styles.text) for text, differs in parts]
            page.add([row for row, _ in wrap_styled(line, page.width - 2)], indent)


class RoundDialog(TextDialog):
    BINDINGS: ClassVar = [
        Binding("right,greater_than_sign", "step(1)", priority=True),
        Binding("left,less_than_sign", "step(-1)", priority=True),
        Binding("n", "next_fault"),
    ]

    def __init__(self, get_view: Callable[[], View], show_round: Callable[[int], None]) -> None:
        hints = Hint("← →", "round", "step(1)"), Hint("n", "next that went wrong", "next_fault")
        super().__init__("", self._write, *(hints if get_view().planned_rounds > 1 else ()))
        self._get_view, self._show_round = get_view, show_round

    def _write(self, page: Page) -> None:
        view = self._get_view()
        assert view.run
        assert view.round
        question, parts = view.round.question, [f"Round {view.round.number} of {view.planned_rounds}"]
        if view.run.header.cases:
            parts.append(f"case {one_line(question.case, 60)}")
        if question.turn > 1:
            parts.append(f"turn {question.turn}")
        self.box.border_title = Content(" · ".join(parts))
        _write_question(page, view.run, view.round, view.prompt)
        _write_answers(page, view.run, view.round, view)

    def _go_to(self, step: int, wanted: Callable[[Round], bool]) -> bool:
        view = self._get_view()
        rounds, here = view.run.timed_rounds if view.run else [], view.options.round or 1
        others = (rounds[(here - 1 + step * n) % len(rounds)] for n in range(1, len(rounds)))
        if found := next(filter(wanted, others), None):
            self._show_round(found.number)
            self.text_view.reload(from_top=True)
        self.show_error()
        return found is not None

    def action_step(self, step: int) -> None:
        self._go_to(step, lambda _: True)

    def action_next_fault(self) -> None:
        if not self._go_to(1, lambda round_: any(t.mark not in (None, "right") for t in round_.traces)):
            self.show_error("No other round went wrong.")
