"""`streamrace compare`: what changed between two runs."""

import sys
from pathlib import Path

import click

from ..options import FILE, JSON, WHAT_A_RUN_IS, Command, option, section

_OPTIONS = [
    *section(
        "Verdict",
        option(
            "--fail-if gates METRIC[:PERCENT]",
            "Exit with status 1 if a lane got worse by more than noise and this margin: ttft_ms:10% for the "
            "median, ttft_ms.p95:25% for slow requests, pass_rate, requests_per_s or capacity. "
            "May be repeated.",
            multiple=True,
        ),
    ),
    *section(
        "Output",
        option(
            "-o --output FILE",
            "Also write it to a .md, .json or .html file, or as a .png or .svg card.",
            type=FILE,
        ),
        option("--numbers-only", "Leave out the cases' names, why they failed, and all other text."),
    ),
]


@click.command(cls=Command, params=[*_OPTIONS, *JSON], epilog=WHAT_A_RUN_IS)
@click.argument("before", metavar="RUN_BEFORE")
@click.argument("after", metavar="RUN_AFTER")
def compare(
    before: str, after: str, gates: tuple[str, ...], output: Path | None, numbers_only: bool, as_json: bool
) -> None:
    """Show how each lane changed from the first run to the second."""
    from ...export.options import ExportOptions
    from ...export.privacy import redacted, redacted_changes
    from ...export.write import check_comparison_name, export_comparison
    from ...race.history import find_pair
    from ...race.results.compare.gates import parse_gate
    from ...race.results.compare.runs import compare_runs
    from ...race.results.compare.summary import summarize_changes
    from ...race.runs.playback import Playback
    from ..output.comparison import print_comparison
    from ..output.messages import tell

    parsed = [parse_gate(gate) for gate in gates]
    if output:
        check_comparison_name(output)
    first, second = map(Playback.open, find_pair(before, after))
    changes, headers = compare_runs(first.final, second.final, parsed), (first.header, second.header)
    if numbers_only:
        changes = redacted_changes(changes, second.final.cases)
        first, second = redacted(first), redacted(second)
    summary = summarize_changes(changes, first.final, second.final)
    if as_json:
        click.echo(changes.to_json())
    else:
        print_comparison(summary)
    if output:
        notes: list[str] = []
        options = ExportOptions(numbers_only=numbers_only, on_warning=notes.append)
        export_comparison(changes, summary, headers, output, options)
        tell(*notes, f"Wrote {output}")
    sys.exit(0 if changes.passed else 1)
