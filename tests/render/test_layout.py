from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from streamrace.render.layout import Needs, Slot, arrange


@given(st.integers(60, 240), st.integers(16, 60), st.integers(1, 64), st.data())
def test_panels_cover_the_board_exactly_once(width, height, lanes, data):
    needs = data.draw(
        st.builds(
            Needs,
            lanes=st.just(lanes),
            selected=st.integers(0, lanes - 1),
            header_rows=st.integers(1, 3),
            verdict_rows=st.integers(1, 4),
            large_chart=st.just(False),
            charts=st.booleans(),
            large_figures=st.booleans(),
            rounds=st.sampled_from([1, 2, 500]),
        )
    )
    layout = arrange(width, height, needs)
    boxes = layout.values()
    cells = [cell for b in boxes for cell in product(range(b.x, b.x + b.width), range(b.y, b.y + b.height))]
    assert sorted(cells) == list(product(range(width), range(height)))
    assert Slot("pane", needs.selected) in layout


def test_a_long_verdict_hides_no_lane():
    layout = arrange(80, 22, Needs(lanes=3, verdict_rows=4))
    assert [slot.number for slot in layout if slot.kind == "pane"] == [0, 1, 2]
    assert layout[Slot("standings")].height == 6
