"""Prints a comparison of two runs."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...common.text import one_line
from ...race.results.compare.changes import Changes, Row
from ...race.results.compare.wording import advice, lead

_STYLES = {"better": "bold green", "worse": "bold red", "changed": "bold"}
_REASONS_SHOWN = 10


def _table(changes: Changes) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.columns[0].overflow = "fold"
    for heading in ("before", "after", "change"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True)

    def add(title: str, rows: list[Row]) -> None:
        if table.rows:
            table.add_row()
        table.add_row(Text(one_line(title), "bold cyan"))
        for label, before, after, size, finding in rows:
            style = _STYLES.get(finding, "")
            table.add_row(Text(f"  {label}"), before, after, Text(size, style), Text(finding, style or "dim"))

    for title, rows in changes.sections():
        add(title, rows)
    return table


def print_comparison(changes: Changes) -> None:
    console = Console(highlight=False)

    def say(sentences: list[str], style: str, mark: str = "") -> None:
        for sentence in sentences:
            console.print(Text(mark + one_line(sentence, 1000), style), soft_wrap=not console.is_terminal)

    say(lead(changes), "bold")
    say(changes.warnings, "yellow")
    console.print()
    for which, run in (("before", changes.before), ("after", changes.after)):
        console.print(
            Text.assemble((f"{which:8}", "dim"), one_line(f"{run.id} {run.name or ''} ({run.size})"))
        )
    console.print("", _table(changes), "", sep="\n")
    broken = [
        f"{lane.title}, case {c.case}: {c.reason}" for lane in changes.lanes for c in lane.cases if c.reason
    ]
    say(broken[:_REASONS_SHOWN], "")
    if len(broken) > _REASONS_SHOWN:
        say([f"… and {len(broken) - _REASONS_SHOWN:,} more, which -o FILE.md and --json list."], "dim")
    say(advice(changes), "dim")
    say(changes.regressions, "bold red", "✗ ")
    if changes.gates and changes.passed:
        say(["No regression."], "green", "✓ ")
