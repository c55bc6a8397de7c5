from dashboard import plain

from streamrace.render.palette import DARK
from streamrace.render.text.markdown import markdown_lines
from streamrace.render.view import styles_of


def test_markdown_swallows_nothing():
    text = "<b>tag</b> [link](http://127.0.0.1/x) ![pic](p.png) &amp;\nnext line\n\n[ref]: target\n\n**bold**"
    lines = markdown_lines(text, styles_of(DARK), "#ffffff", 80)
    assert plain(lines) == text.replace("**", "")
    assert not any(segment.style.link for line in lines for segment in line)
