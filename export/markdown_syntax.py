"""Markdown's building blocks.

Text from users, models and servers goes in code spans and fences. Backslash escapes would stop markup, but
sites such as GitHub would still turn @names and URLs into mentions and links.
"""

import re
from collections.abc import Iterable

from ..common.text import one_line, printable

_PROMPT_SHOWN = 2000
ROWS_IN_VIEW = 30


def _backticks(text: str, minimum: int) -> str:
    return "`" * max([minimum, *(len(found) + 1 for found in re.findall("`+", text))])


def code_span(text: str) -> str:
    line = one_line(text, 2000) or " "
    ticks, pad = _backticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def details(title: str, blocks: list[str], opened: bool = False) -> list[str]:
    return blocks and [f"<details{' open' * opened}><summary>{title}</summary>", *blocks, "</details>"]


def bullets(items: Iterable[str]) -> list[str]:
    return [lines] if (lines := "\n".join(f"- {printable(item)}" for item in items)) else []


def table_rows(lines: list[list[str]]) -> str:
    escaped = ([cell.replace("|", "\\|") for cell in cells] for cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def prompt_block(text: str, keep_end: bool = False) -> list[str]:
    if len(text) > _PROMPT_SHOWN:
        text = f"…{text[-_PROMPT_SHOWN:]}" if keep_end else f"{text[:_PROMPT_SHOWN]}…"
    return [fenced(text)] if text else []
