"""Prints a comparison of two runs."""

from collections import defaultdict

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...common.text import listed, one_line
from ...race.results.compare.changes import Changes
from ...race.results.compare.wording import advice, blind_spots, lead

_STYLES = {"better": "bold green", "worse": "bold red", "changed": "bold"}
_REASONS_SHOWN = 10


def _table(changes: Changes) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.columns[0].overflow = "fold"
    for heading in ("before", "after", "change"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for title, rows in changes.sections():
        if table.rows:
            table.add_row()
        table.add_row(Text(one_line(title), "bold cyan"))
        for label, before, after, size, finding in rows:
            style = _STYLES.get(finding, "")
            table.add_row(Text(f"  {label}"), before, after, Text(size, style), Text(finding, style or "dim"))
    return table


def print_comparison(changes: Changes) -> None:
    console, changes = Console(highlight=False), changes.with_screen_names()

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
    alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for lane in changes.lanes:
        for case in filter(lambda case: case.reason, lane.cases):
            alike[lane.title, case.reason].append(case.case)
    broken = [
        f"{title}, case{'s' * (len(cases) > 1)} {listed(cases)}: {reason}"
        for (title, reason), cases in alike.items()
    ]
    say(broken[:_REASONS_SHOWN], "")
    if len(broken) > _REASONS_SHOWN:
        say([f"… and {len(broken) - _REASONS_SHOWN:,} more, which -o FILE.md and --json list."], "dim")
    say(advice(changes), "dim")
    say(changes.regressions, "bold red", "✗ ")
    if changes.gates and changes.passed:
        say([f"Passed the check on {', '.join(changes.gates)}."], "green", "✓ ")
    say(blind_spots(changes), "bold yellow")
