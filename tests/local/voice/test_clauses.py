import pytest

from streamrace.local.voice.clauses import ClauseSplitter


def clauses_of(*pieces):
    clauses = ClauseSplitter()
    return [clause for piece in pieces for clause in clauses.feed(piece)] + clauses.finish()


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Yes. It is 3.14, more or less.", ["Yes.", "It is 3.14,", "more or less."]),
        ("Well, ask Dr. Lee. Now", ["Well, ask Dr. Lee.", "Now"]),
        ("The sky is blue because air scatters light", ["The sky is blue", "because air scatters light"]),
        ("# Tips\n1. **Sleep** well\n---\n[[eat]]", ["Tips", "1. Sleep well", "eat"]),
        ("天空很蓝。为什么？", ["天空很蓝。", "为什么？"]),
        (" … ", []),
    ],
)
def test_text_is_cut_at_the_same_places_however_it_arrives(text, expected):
    assert clauses_of(text) == clauses_of(*text) == expected


def test_a_clause_is_released_before_the_reply_is_whole():
    assert ClauseSplitter().feed("Hello there. And") == ["Hello there."]
