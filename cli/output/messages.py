"""Errors and notices. On a terminal they break between words, and a command in them can still be copied."""

import os
import re
import sys

import click

from ...common.text import printable

# A short command or quotation counts as one word.
_WORD = re.compile(r'(?:`[^`]{,50}`|"[^"]{,50}"|[^ ])+ *| +')


def padded(line: str, width: int) -> str:
    """Still one line, with spaces up to the edge wherever a terminal would break a word."""
    from rich.cells import cell_len

    result, column = "", 0
    for word in _WORD.findall(line):
        if column + (size := cell_len(word)) > width >= size:
            result, column = result + " " * (width - column), 0
        result, column = result + word, (column + size) % width
    return result


def for_stderr(text: str) -> str:
    width = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else 0
    return "\n".join(padded(line, width) if width else line for line in printable(text).split("\n"))


def tell(*sentences: str | None) -> None:
    for sentence in filter(None, sentences):
        click.echo(for_stderr(sentence), err=True)
