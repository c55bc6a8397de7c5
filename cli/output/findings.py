"""A summary's sentences for a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from ...common.text import one_line
from ...race.results.findings.finding import Finding, Kind, Quoted, Words
from ...race.results.rulings import Ruling
from ...race.results.summary import Summary
from .messages import padded

_STYLES: dict[Kind, str] = {
    "doubt": "yellow",
    "breach": "bold red",
    "failure": "red",
    "caveat": "dim",
    "note": "dim",
}


def wrapped(console: Console, text: Text, indent: int = 0) -> list[Text]:
    lines = text.wrap(console, max(console.width - indent, 10)) if text else []
    for line in lines:
        line.rstrip()
    return [Text(" " * indent) + line for line in lines]


def _copyable(console: Console, text: Text, indent: int) -> Text:
    """One line, so that a command in it can be copied whole. Padding makes it break between words."""
    line = " " * indent + text.plain
    return Text(padded(line, console.width) if console.is_terminal else line, text.style)


def print_lines(console: Console, lines: Iterable[Text]) -> None:
    for line in lines:
        console.print(line, soft_wrap=True)


def sentence(summary: Summary, words: Words, style: str = "") -> Text:
    return Text(one_line(summary.text(words), 1000), style)


def finding_lines(console: Console, summary: Summary, finding: Finding, indent: int = 0) -> list[Text]:
    style = "bold" if finding is summary.findings[0] else _STYLES.get(finding.kind, "")
    if isinstance(finding.claim, Quoted):
        return [_copyable(console, sentence(summary, finding.sentence, style), indent)]
    if not isinstance(finding.advice, Quoted):
        return wrapped(console, sentence(summary, finding.sentence, style), indent)
    advice = _copyable(console, sentence(summary, finding.advice, "dim"), indent)
    return [*wrapped(console, sentence(summary, finding.fact, style), indent), advice]


def ruling_text(summary: Summary, ruling: Ruling, width: int = 0) -> Text:
    colour = {"pass": "green", "fail": "red"}.get(ruling.status, "yellow")
    return Text.assemble((f"{ruling.status:<{width}} ", colour), sentence(summary, ruling.sentence))
