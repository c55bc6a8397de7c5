"""Prints a comparison of two runs."""

from collections import defaultdict

from rich.console import Console
from rich.text import Text

from ...common.text import listed
from ...race.results.findings.finding import Name, Words
from ...race.results.summary import Summary
from .findings import sentence
from .tables import print_table

_REASONS_SHOWN = 10


def _broken_cases(summary: Summary) -> list[Words]:
    """Those that broke for one reason share a line."""
    alike: defaultdict[tuple[Words, Words], list[str]] = defaultdict(list)
    for row in (row for table in summary.tables[1:] for row in table.rows if row.note):
        alike[(Name(row.lane), row.step and f" at {row.step}"), row.note].append(summary.text(row.label))
    lines: list[Words] = [
        (title, f", {'case' if len(cases) == 1 else 'cases'} {listed(cases)}: ", reason)
        for (title, reason), cases in alike.items()
    ]
    if (more := len(lines) - _REASONS_SHOWN) > 0:
        lines[_REASONS_SHOWN:] = [f"… and {more:,} more, which -o FILE.md and --json list."]
    return lines


def print_comparison(summary: Summary) -> None:
    console = Console(highlight=False)

    def say(sentences: list[Words], style: str) -> None:
        for words in sentences:
            console.print(sentence(summary, words, style), soft_wrap=not console.is_terminal)

    say([each.sentence for each in (summary.findings[0], *summary.of_kind("verdict"))], "bold")
    say([each.sentence for each in summary.of_kind("caveat")], "yellow")
    console.print()
    for which, run in summary.method.facts.items():
        console.print(Text.assemble((f"{which.lower():8}", "dim"), run))
    console.print()
    print_table(console, summary, summary.tables[0])
    say(_broken_cases(summary), "")
    say([each.sentence for each in summary.of_kind("note")], "dim")
    say([("✗ ", each.sentence) for each in summary.of_kind("breach")], "bold red")
    gates = [each.sentence for each in summary.of_kind("doubt") if summary.passed]
    say([("✓ ", each) for each in gates[:1]], "green")
    say(gates[1:], "bold yellow")
