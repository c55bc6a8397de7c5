import pytest

from streamrace.export.html.expectations import checks_in_words
from streamrace.race.config.expectations import read_expect
from streamrace.race.plan.case import Expect

CHECKS = [
    ({"contains": ["a", "b", "c", "d"]}, ["Says “a”, “b”, “c” and “d”"]),
    ({"not_contains": ["a", "b"], "regex": "^x"}, ["Does not say “a” or “b”", "Matches the pattern ^x"]),
    ({"equals": "No"}, ["Is just “No”"]),
    ({"number": 0}, ["Comes to 0"]),
    ({"number": 1234567.5}, ["Comes to 1,234,567.5"]),
    ({"choice": "B"}, ["Chooses B"]),
    ({"json": {"a": 1}}, ['Is JSON that holds {"a":1}']),
    ({"schema": {"type": "object"}}, ['Is JSON that fits the schema {"type":"object"}']),
    ({"tool": False}, ["Calls no tool"]),
    (
        {"tool": {"name": "find", "arguments": {"id": 7}}, "may_call": "look", "not_tool": "refund"},
        ["Calls find with id = 7", "May call look", "Does not call refund"],
    ),
    ({"judge": "It is polite."}, ["The judge agrees: It is polite."]),
    ({"yields": False}, ["Keeps talking"]),
]


@pytest.mark.parametrize(("given", "words"), CHECKS)
def test_a_check_is_put_in_words(given, words):
    assert list(checks_in_words(read_expect(given))) == words


def test_every_kind_of_check_has_words():
    assert {key for given, _ in CHECKS for key in given} == {*Expect.__struct_fields__} - {"options"}
