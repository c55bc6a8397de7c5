import re

from dashboard import plain

from streamrace.render.charts.plot import GUTTER, POINT, Scale, Series, plot
from streamrace.render.palette import DARK
from streamrace.render.view import styles_of


def rows_of(series, height=12, **scale):
    lines = [Series(letter, DARK.lane(n), *rest) for n, (letter, *rest) in enumerate(series)]
    return plain(plot(styles_of(DARK), lines, 40, height, [], Scale(**scale))).split("\n")


def test_a_steep_line_has_no_gap():
    drawn = [row[GUTTER:].strip(" A") for row in rows_of([("A", [(0, 0), (1, 90), (5, 90)])])[:-2]]
    assert all(drawn)


def test_a_fine_line_climbs_within_a_row():
    rows = rows_of([("A", [(0, 0), (30, 100)])], height=4, fine=True)
    assert len({mark for row in rows for mark in row if "⠁" <= mark <= "⣿"}) > 4


def test_end_labels_stand_in_the_order_of_their_lines():
    close = [(letter, [(0, 0), (30, end)]) for letter, end in (("A", 98), ("B", 100), ("C", 99))]
    assert re.findall("[ABC]", "".join(rows_of(close))) == ["B", "C", "A"]


def test_the_axis_fits_the_data():
    rows = rows_of([("A", [(0, 1010), (30, 1090)])], from_zero=False)
    labels = [float(row[: GUTTER - 1]) for row in rows[:-2] if row[: GUTTER - 1].strip()]
    assert 990 <= min(labels) < max(labels) <= 1110


def test_a_share_is_labelled_from_its_top():
    rows = rows_of([("A", [(3, 1)], POINT), ("B", [(9, 0)], POINT)], label="{:.0%}".format, top=1)
    assert rows[0].startswith("  100%┤   ●A")
    assert "●B" in next(row for row in rows if " 0%" in row)
