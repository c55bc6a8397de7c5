"""`streamrace compare`: what changed between two runs."""

import sys

import click

from ..options import JSON, WHAT_A_RUN_IS, Command, option, section

_GATES = section(
    "Verdict",
    option(
        "--fail-if gates METRIC[:PERCENT]",
        "Exit with status 1 if a lane got worse in this metric by more than the margin, "
        "as in ttft_ms:10%. May be repeated.",
        multiple=True,
    ),
)


@click.command(cls=Command, params=[*_GATES, *JSON], epilog=WHAT_A_RUN_IS)
@click.argument("before", metavar="RUN_BEFORE")
@click.argument("after", metavar="RUN_AFTER")
def compare(before: str, after: str, gates: tuple[str, ...], as_json: bool) -> None:
    """Show how each lane changed from the first run to the second."""
    from ...race.history import find_run
    from ...race.results.compare import compare_runs, parse_gate, regressions
    from ...race.runs.run_file import read_run
    from ..output.comparison import print_json, print_table

    parsed = [parse_gate(gate) for gate in gates]
    comparison = compare_runs(read_run(find_run(before)), read_run(find_run(after)))
    found = regressions(comparison, parsed)
    if as_json:
        print_json(comparison, found)
    else:
        print_table(comparison, found, gated=bool(gates))
    sys.exit(1 if found else 0)
