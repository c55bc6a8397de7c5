import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrace.common.text import amount, dollars, duration, figure, ordinal, printable, rate


@given(st.text(st.characters(max_codepoint=0x2100, exclude_categories=["Cs"])))
def test_no_control_code_survives(text):
    assert {c for c in printable(text) if unicodedata.category(c) in ("Cc", "Zl", "Zp")} <= {"\n"}


@given(st.floats(0, 80e6))
def test_numbers_fit_their_fields(value):
    assert len(duration(value)) <= 6
    assert len(amount(value)) <= 5
    assert len(rate(value)) <= 5


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (duration(999.6), "1.00 s"),
        (duration(112.4), "112 ms"),
        (dollars(0.00021), "$0.00021"),
        (dollars(1e-7), "<$.00001"),
        (figure(None, "ms"), "–"),
        (figure(138, "tok", estimated=True), "~138"),
        (ordinal(12) + ordinal(22), "12th22nd"),
    ],
)
def test_figures(shown, expected):
    assert shown == expected
