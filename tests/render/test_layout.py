from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from streamrace.render.layout import arrange


@given(st.integers(60, 240), st.integers(16, 60), st.integers(1, 64), st.booleans(), st.data())
def test_panels_cover_the_board_exactly_once(width, height, lanes, present, data):
    selected = data.draw(st.integers(0, lanes - 1))
    layout = arrange(width, height, lanes, selected, False, present)
    boxes = [layout.header, layout.timeline, *layout.panes.values(), *layout.charts, layout.standings]
    cells = [cell for b in boxes for cell in product(range(b.x, b.x + b.width), range(b.y, b.y + b.height))]
    assert sorted(cells) == list(product(range(width), range(height)))
    assert selected in layout.panes
