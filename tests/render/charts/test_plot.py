from streamrace.render.charts.plot import Series, plot
from streamrace.render.palette import DARK
from streamrace.render.view import styles_of


def test_a_dot_on_a_chart_has_the_colour_of_its_own_line():
    flat = [
        Series(letter, DARK.lane(n), [(0, level), (60, level)])
        for n, (letter, level) in enumerate(zip("AB", (100, 96), strict=True))
    ]
    segments = [segment for line in plot(styles_of(DARK), flat, 40, 10, []) for segment in line]
    shapes = [
        {c for s in segments if s.style.color.name == line.colour for c in s.text if c > "\u2800"}
        for line in flat
    ]
    assert all(shapes)
    assert not shapes[0] & shapes[1]
