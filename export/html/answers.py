"""A model's answer as HTML. Its Markdown is rendered, but it can bring no tag, link or picture of its own."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from ...race.metrics.trace import Trace
from ...race.results.questions import reply_of

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)
_LONGEST_RENDERED = 100_000


def answer_html(trace: Trace) -> Markup:
    text = reply_of(trace)
    # JSON and tool calls are to be read character by character.
    if trace.written_calls or text.startswith(("{", "[")) or len(text) > _LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        # An answer's headings are no part of the page's outline.
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h6"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
