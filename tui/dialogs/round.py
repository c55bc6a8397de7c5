"""The dialog with one round in full: what was asked, the reference, and why each answer passed or not."""

from collections.abc import Callable
from typing import ClassVar

import msgspec
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.content import Content

from ...common.text import one_line
from ...race.results.case_grid import SIGNS, cell_of, reasons
from ...race.results.questions import beside_reference, reference_of, steps_of, text_of
from ...race.runs.race_run import Round
from ...render.lines import Line
from ...render.text.wrap import paragraph, wrap_styled
from ...render.view import View
from ..widgets.key_hints import Hint
from .text_page import TextDialog, hanging

_LABEL = 11
# Enough to judge by. The panes have every answer whole.
_ROWS_OF_CONTEXT, _ROWS_OF_ANSWER, _CHARACTERS = 4, 12, 4000


def _asked(view: View, round_: Round, width: int) -> list[Line]:
    styles, question = view.styles, round_.question
    system = question.settings.system or (view.run and view.run.header.settings.system)
    said = [(each.role, text_of(each)) for each in (*question.recorded, *question.asked.messages)]
    *context, (role, last) = [*([("system", system)] if system else []), *(said or [("user", "")])]
    expected = (
        question.expect and msgspec.json.format(msgspec.json.encode(question.expect), indent=0).decode()
    )
    reference = view.run and reference_of(view.run, round_)
    rows = [(who, text, styles.muted, _ROWS_OF_CONTEXT) for who, text in context]
    rows.append((role, last or view.prompt, styles.strong, _ROWS_OF_ANSWER))
    rows.append(("expected", expected or "", styles(styles.palette.accent), _ROWS_OF_ANSWER))
    rows.append(("reference", reference or "", styles.text, _CHARACTERS))
    lines: list[Line] = []
    for label, text, style, most in rows:
        wrapped = paragraph(text[:_CHARACTERS], style, width - _LABEL, most)
        lines += hanging(styles, [Segment(label.ljust(_LABEL), styles.faint)], wrapped)
    return lines


def _reply(view: View, lane: int, width: int) -> list[Line]:
    assert view.run
    assert view.round
    styles, parts = view.styles, beside_reference(view.run, view.round, lane)
    if len(parts) == 1:
        return paragraph(parts[0][0][:_CHARACTERS], styles.text, width, _ROWS_OF_ANSWER)
    marked = styles.for_mark("wrong") + Style(underline=True)
    line = [Segment(text, marked if differs else styles.text) for text, differs in parts]
    return [row for row, _ in wrap_styled(line, width)]


def _answered(view: View, width: int) -> list[Line]:
    """Every lane's outcome with its reasons, and then the answers."""
    styles, names = view.styles, min(max(map(cell_len, view.names)), width // 2)
    outcomes: list[Line] = [[]]
    answers: list[Line] = []
    for lane in view.lanes:
        trace = lane.trace
        style = styles.for_mark(trace.mark) if trace.mark else styles.muted
        name = [Segment(f"{lane.letter} {view.name_of(lane, names)}", styles(lane.colour, bold=True))]
        mark = Segment(f"{SIGNS[trace.mark]} {trace.mark}  " if trace.mark else "", style)
        time = Segment(cell_of(trace, view.metric).time, styles.muted)
        outcomes.append([*styles.fit(name, names + 5), mark, time])
        for why in reasons(trace):
            outcomes += hanging(
                styles, styles.blank(2), paragraph(one_line(why, 1000), styles.text, width - 2)
            )
        steps = paragraph(steps_of(trace)[:_CHARACTERS], styles.muted, width - 2)
        if reply := steps + _reply(view, lane.index, width - 2):
            answers += [[], name, *hanging(styles, styles.blank(2), reply)]
    return outcomes + answers


class RoundDialog(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,greater_than_sign", "step(1)", priority=True),
        Binding("left,less_than_sign", "step(-1)", priority=True),
        Binding("n", "next_fault"),
    ]

    def __init__(self, get_view: Callable[[], View], show_round: Callable[[int], None]) -> None:
        hints = Hint("← →", "round", "step(1)"), Hint("n", "next that went wrong", "next_fault")
        super().__init__("", self._lay_out, *(hints if get_view().planned_rounds > 1 else ()))
        self._get_view, self._show_round = get_view, show_round

    def _lay_out(self, width: int) -> list[Line]:
        view = self._get_view()
        assert view.run
        assert view.round
        question, parts = view.round.question, [f"Round {view.round.number} of {view.planned_rounds}"]
        if view.run.header.cases:
            parts.append(f"case {one_line(question.case, 60)}")
        if question.turn > 1:
            parts.append(f"turn {question.turn}")
        self.box.border_title = Content(" · ".join(parts))
        return _asked(view, view.round, width) + _answered(view, width)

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
