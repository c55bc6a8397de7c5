import pytest
from awkward import awkward_text
from dashboard import plain
from hypothesis import given
from hypothesis import strategies as st

from streamrace.common.text import printable
from streamrace.render.lines import width_of
from streamrace.render.palette import DARK
from streamrace.render.text.blocks import Look
from streamrace.render.text.markdown import Markdown
from streamrace.render.view import styles_of

TABLE = """\
| Model | Size | Strength |
| --- | ---: | --- |
| Llama three | 70 billion | follows long instructions |
| Tiny | 135 million | starts at once |
"""
ANSWER = (
    f"# Title\n\nSome **bold** and `code`.\n\n1. one\n   - two\n\n```py\nif x:\n    y()\n```\n{TABLE}> End."
)
markup = st.lists(st.sampled_from([*"\n\n |*_`#>-1. ", "```", "word", "天空", "| --- |"]), max_size=60).map(
    "".join
)


def lines_of(blocks, width):
    return [row.line for block in blocks for row in block.rows(Look(width, styles_of(DARK), "#ffffff"))]


def shown(text, width):
    return plain(lines_of(Markdown().of_whole(text), width))


def test_markdown_swallows_nothing():
    text = "<b>tag</b> [link](http://127.0.0.1/x) ![pic](p.png) &amp;\nnext line\n\n[ref]: target\n\n**bold**"
    assert shown(text, 80) == text.replace("**", "")
    assert not any(segment.style.link for line in lines_of(Markdown().of_whole(text), 80) for segment in line)


def test_it_is_rendered_as_it_streams_and_nothing_moves_at_the_end():
    reader = Markdown()
    for character in ANSWER:
        reader.add(character)
        assert not {"*", "`", "#", "|"} & set(plain(lines_of(reader.blocks, 40)))
    streamed = lines_of(reader.blocks, 40)
    reader.finish()
    assert lines_of(reader.blocks, 40) == streamed == lines_of(Markdown().of_whole(ANSWER), 40)


@pytest.mark.parametrize("width", [16, 24, 36, 80])
def test_a_table_loses_no_word(width):
    words = set(TABLE.replace("|", " ").split()) - {"---", "---:"}
    assert words <= set(shown(TABLE, width).replace(":", "").split())


def test_a_narrow_table_stacks_its_rows_under_their_headings():
    assert "Model: Tiny\nSize: 135 million\n" in shown(TABLE, 20)


def test_a_deep_list_keeps_every_item_and_what_follows():
    text = "".join(f"{'  ' * depth}- item{depth}\n" for depth in range(30)) + "\nThe end."
    assert [word for word in shown(text, 24).split() if "item" in word] == [f"item{n}" for n in range(30)]
    assert shown(text, 24).endswith("The end.")


def test_wrapped_code_keeps_its_indent():
    assert shown("```\n    call(first, second, third)\n```", 22).split("\n") == [
        "     call(first,",
        "     ↪ second, third)",
    ]


@given(markup | awkward_text, st.integers(16, 50))
def test_every_row_fits(text, width):
    assert max(map(width_of, lines_of(Markdown().of_whole(text), width)), default=0) <= width


@given(markup | awkward_text, st.data())
def test_no_letter_is_lost_however_the_text_is_split(text, data):
    text = printable(text)
    cut, reader = data.draw(st.integers(0, len(text))), Markdown()
    reader.add(text[:cut])
    reader.add(text[cut:])
    reader.finish()
    streamed, whole = plain(lines_of(reader.blocks, 200)), shown(text, 200)
    assert sorted(filter(str.isalpha, streamed)) == sorted(filter(str.isalpha, whole))
