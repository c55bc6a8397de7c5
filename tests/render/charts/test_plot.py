import re

from dashboard import plain

from streamrace.race.results.plot import Axis, Plot, Series
from streamrace.render.charts.plot import GUTTER, draw_plot
from streamrace.render.palette import DARK
from streamrace.render.view import styles_of


def rows_of(lines, height=12, y=None, dots=False, fine=False):
    """Across, a value is a column."""
    plot = Plot(
        "", Axis(end=30), y or Axis(), [Series(*each) for each in enumerate(lines)], dots=dots, fine=fine
    )
    return plain(draw_plot(styles_of(DARK), plot, 40, height)).split("\n")


def test_a_steep_line_has_no_gap():
    drawn = [row[GUTTER:].strip(" A") for row in rows_of([[(0, 0), (1, 90), (5, 90)]])[:-2]]
    assert all(drawn)


def test_a_fine_line_climbs_within_a_row():
    rows = rows_of([[(0, 0), (30, 100)]], height=4, fine=True)
    assert len({mark for row in rows for mark in row if "⠁" <= mark <= "⣿"}) > 4


def test_end_labels_stand_in_the_order_of_their_lines():
    close = [[(0, 0), (30, end)] for end in (98, 100, 99)]
    assert re.findall("[ABC]", "".join(rows_of(close))) == ["B", "C", "A"]


def test_the_axis_fits_the_data():
    rows = rows_of([[(0, 1010), (30, 1090)]], y=Axis(from_zero=False))
    labels = [float(row[: GUTTER - 1]) for row in rows[:-2] if row[: GUTTER - 1].strip()]
    assert 990 <= min(labels) < max(labels) <= 1110


def test_a_share_is_labelled_from_its_top():
    rows = rows_of([[(3, 1)], [(9, 0)]], y=Axis("share", from_zero=False), dots=True)
    assert rows[0].startswith("  100%┤   ●A")
    assert "●B" in next(row for row in rows if " 0%" in row)
