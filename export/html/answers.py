"""Text as HTML. An answer's Markdown is rendered, but it can bring no tag, link or picture of its own."""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from ...race.metrics.trace import Trace
from ...race.results.questions import reply_of

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)
_LONGEST_RENDERED = 100_000
_TO_TYPE = re.compile(r"`([\w.-]+)`|(?<![\w-])(--[a-z][a-z-]*|&#39;[\w.]+&[lg]t;\S+&#39;)")


def answer_html(trace: Trace) -> Markup:
    text = reply_of(trace)
    # JSON and tool calls are to be read character by character.
    if trace.written_calls or text.startswith(("{", "[")) or len(text) > _LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(text)
    # An answer's headings are no part of the page's outline.
    return Markup(re.sub(r"(</?h)[1-5]>", r"\g<1>6>", _MARKDOWN.render(text)))


def flags_as_code(sentence: str) -> Markup:
    """What our own advice says to type is set apart, and never broken across lines."""
    return Markup(_TO_TYPE.sub(r"<code>\1\2</code>", str(escape(sentence))))
