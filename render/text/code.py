"""Lines of code, highlighted one at a time and wrapped under their own indent."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from ..lines import Line, Styles
from .blocks import Block, Look, Row, hanging_rows

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# A lexer can take quadratic time, and nobody reads the colours of minified code.
_LONGEST_HIGHLIGHTED = 400
_LONG_QUOTES = re.compile(r'"""|' r"'''|(?<!\S)/\*(?=[\s*]|$)|\*/")
# Each kind of token takes the colour of one of the palette's lanes, which suit its background.
_LANE_OF_TOKEN = {
    "Token.Keyword": 3,
    "Token.Operator.Word": 3,
    "Token.Literal.String": 2,
    "Token.Literal.Number": 1,
    "Token.Name.Function": 0,
    "Token.Name.Class": 0,
    "Token.Name.Builtin": 0,
    "Token.Name.Tag": 0,
}


@cache
def _lexer(language: str) -> "Lexer | None":
    # Imported late: the first frame does not need it.
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # Asking for an unknown name would search every installed package for plug-ins.
    known = any(language in aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language, stripnl=False) if known else None


@cache
def _token_style(token: object, styles: Styles) -> Style:
    palette, name = styles.palette, str(token)
    lane = next((lane for kind, lane in _LANE_OF_TOKEN.items() if name.startswith(kind)), None)
    plain = palette.faint if name.startswith("Token.Comment") else palette.text
    return styles(plain if lane is None else palette.lane(lane), on=palette.surface)


def quote_after(line: str, quote: str) -> str:
    """The mark that opened a string or comment which runs on past this line, given the same before it."""
    for mark in _LONG_QUOTES.findall(line):
        if not quote and mark != "*/":
            quote = mark
        elif mark == ("*/" if quote == "/*" else quote):
            quote = ""
    return quote


class CodeLine(Block):
    def __init__(self, text: str, language: str, quote: str = "") -> None:
        self._text, self._language, self._quote = text, language, quote
        self.size = len(text)

    def _highlighted(self, code: str, styles: Styles) -> Line:
        lexer = _lexer(self._language) if self._language and len(code) <= _LONGEST_HIGHLIGHTED else None
        if lexer and self._quote and not _LONG_QUOTES.search(code):
            inside = "Token.Comment" if self._quote == "/*" else "Token.Literal.String"
            return [Segment(code, _token_style(inside, styles))]
        tokens = list(lexer.get_tokens(code)) if lexer else []
        if "".join(text for _, text in tokens) != f"{code}\n":  # Some lexers drop what they do not expect.
            return [Segment(code, _token_style("", styles))]
        return [Segment(text.rstrip("\n"), _token_style(token, styles)) for token, text in tokens]

    def lay_out(self, look: Look) -> list[Row]:
        code, ground = self._text.lstrip(" "), _token_style("", look.styles)
        indent = min(len(self._text) - len(code), look.width // 2)
        first = [Segment(" " * (indent + 1), ground)]
        later = [*first, Segment("↪ ", _token_style("Token.Comment", look.styles))]
        start, *rest = hanging_rows(self._highlighted(code, look.styles), first, later, look.width)
        return [start._replace(margin=1, fill=ground), *(row._replace(fill=ground) for row in rest)]
