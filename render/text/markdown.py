"""Renders a finished answer as Markdown, without hiding any of its text or making links active."""

import io
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.theme import Theme

from ...common.text import printable
from ..lines import Line, Styles

# Rendering would hide HTML, link targets and link definitions, so these are left as written.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["link", "image", "autolink", "reference", "entity"])


def _code(code: str, language: str, styles: Styles) -> Syntax:
    theme = "github-dark" if styles.palette.dark else "friendly"
    background = styles.palette.surface
    return Syntax(code, language, theme=theme, word_wrap=True, padding=(0, 1), background_color=background)


def _lines(renderable: RenderableType, styles: Styles, colour: str, width: int) -> list[Line]:
    palette = styles.palette
    theme = {f"markdown.h{level}": Style(color=colour, bold=True) for level in range(1, 7)} | {
        "markdown.code": Style(color=palette.accent, bgcolor=palette.surface),
        "markdown.code_block": Style(color=palette.text),
        "markdown.block_quote": Style(color=palette.muted),
        "markdown.hr": Style(color=palette.line),
        "markdown.list": Style(color=palette.text),
        "markdown.item.bullet": Style(color=colour),
        "markdown.item.number": Style(color=colour),
        "markdown.table.border": Style(color=palette.line),
        "markdown.table.header": Style(color=palette.text, bold=True),
    }
    console = Console(width=width, file=io.StringIO(), theme=Theme(theme), color_system="truecolor")
    lines = [
        [Segment(text, styles.text + style) for text, style, _ in line]
        for line in console.render_lines(renderable, pad=False)
    ]
    while lines and not "".join(segment.text for segment in lines[0]).strip():
        del lines[0]
    return lines


def markdown_lines(text: str, styles: Styles, colour: str, width: int) -> list[Line]:
    class LeftHeading(Heading):
        LEVEL_ALIGN: ClassVar = {}

    class Code(CodeBlock):
        def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
            yield _code(str(self.text).rstrip(), self.lexer_name, styles)

    class Answer(Markdown):
        elements: ClassVar = Markdown.elements | {
            "heading_open": LeftHeading,
            "fence": Code,
            "code_block": Code,
        }

    answer = Answer("")
    answer.parsed = _PARSER.parse(printable(text))
    # Keep the model's line breaks, which matter in poems, for example.
    for token in (child for block in answer.parsed for child in block.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
    return _lines(answer, styles, colour, width)


def json_lines(text: str, styles: Styles, width: int) -> list[Line]:
    return _lines(_code(printable(text), "json", styles), styles, styles.palette.text, width)
