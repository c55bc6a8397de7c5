from itertools import accumulate

import regex
from awkward import THAI, awkward_text
from dashboard import plain
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from scripted import reply, run_of

from streamrace.common.text import printable
from streamrace.render.race_frame import RaceFrame
from streamrace.render.text.wrap import row_spans, wrap
from streamrace.render.view import View, ViewOptions

widths = st.integers(6, 30)


def without_spaces(text):
    return "".join(text.split())


@settings(max_examples=300)
@given(awkward_text, widths)
@example(THAI, 7)
def test_every_row_fits(text, width):
    assert max(map(cell_len, wrap(text, width)), default=0) <= width


@settings(max_examples=300)
@given(awkward_text | st.text(), widths)
@example("Hello\n\u200b", 20)
def test_only_spaces_are_lost(text, width):
    assert without_spaces("".join(wrap(text, width))) == without_spaces(printable(text.lstrip()))


@settings(max_examples=300)
@given(awkward_text, widths)
@example(THAI, 7)
@example("🇹🇭" * 9, 7)
def test_a_row_ends_between_graphemes(text, width):
    text = printable(text.lstrip())
    boundaries = {0, *accumulate(map(len, regex.findall(r"\X", text)))}
    assert {end for _, end in row_spans(text, width)} <= boundaries


def test_marks_take_no_room_in_a_row():
    assert wrap("ที่" * 10, 4) == ["ที่" * 4, "ที่" * 4, "ที่" * 2]


def test_thai_is_shown_whole_as_it_streams():
    run = run_of([reply(texts=list(THAI))[:-3]], ended=False)
    frame = plain(RaceFrame().draw(View(run, run.last_at, ViewOptions()), 60, 30))
    assert without_spaces(THAI) in regex.sub(r"[\s│]", "", frame)
