"""`streamrace runs`: past runs."""

import click

from ..options import JSON, WHAT_A_RUN_IS, option

_SEARCH = option(
    "-s --search WORDS", "List only runs with these words in their prompt, lanes, name, id or date."
)
_TREND = option(
    "--trend METRIC",
    "Chart ttft_ms, ttft_ms.p95 or pass_rate, say, across the runs with the workload of the newest listed.",
)


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    params=[*JSON, _SEARCH, _TREND],
    epilog=WHAT_A_RUN_IS,
)
@click.pass_context
def runs(context: click.Context, search: str | None, trend: str | None, as_json: bool) -> None:
    """List saved runs, or show, name or delete one."""
    if context.invoked_subcommand:
        return
    from ...race.history import list_runs
    from ..output.run_list import print_json, print_list

    listings = [listing for listing in list_runs() if listing.matches(search or "")]
    if trend is not None:
        from ...race.trend import trend_of
        from ..output.trend import print_trend, print_trend_json

        (print_trend_json if as_json else print_trend)(trend_of(listings, trend, mixed=as_json))
    elif as_json:
        print_json(listings)
    elif listings:
        print_list(listings)
    else:
        click.echo(f"No run matches {search!r}." if search else "There is no saved run yet.", err=True)


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
@click.option(
    "--round", "wanted", metavar="N|CASE", help="Print in full only this round, or the case with this id."
)
@click.option(
    "--all", "whole", is_flag=True, help="Print every answer of a long run, and not only its faults."
)
def show(run: str, wanted: str | None, whole: bool) -> None:
    """Print a run's prompts, answers and standings."""
    from ...race.history import find_run
    from ...race.runs.playback import Playback
    from ..output.cases import print_rounds
    from ..output.results import print_details

    found = Playback.open(find_run(run)).final
    if wanted is None:
        print_details(found, whole)
    else:
        print_rounds(found, wanted)


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
@click.argument("name")
def name(run: str, name: str) -> None:
    """Name a run, taking the name from any other. An empty NAME removes its name."""
    from ...common.text import printable
    from ...race.history import find_run, is_listed, name_run

    path = find_run(run)
    former = name_run(path, name)
    now = f"is now named {name.strip()!r}" if name.strip() else "has no name now"
    click.echo(printable(f"{path.stem} {now}."))
    for listing in former:
        click.echo(printable(f"{listing.id} no longer has that name."))
    if name.strip() and not is_listed(path):
        click.echo("It is outside the data folder, so commands still take it by its path.", err=True)


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("references", nargs=-1, required=True, metavar="RUN...")
def delete(references: tuple[str, ...]) -> None:
    """Delete runs permanently."""
    from ...common.text import printable
    from ...race.history import delete_run, find_run

    # All are found first, so that a typo in one deletes nothing.
    for path in dict.fromkeys(find_run(reference).absolute() for reference in references):
        delete_run(path)
        click.echo(printable(f"Deleted {path}"))
