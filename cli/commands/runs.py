"""`streamrace runs`: past runs."""

from typing import TYPE_CHECKING

import click

from ..options import JSON, WHAT_A_RUN_IS

if TYPE_CHECKING:
    from ...race.history import RunListing

_PROMPT_SHOWN = 200


def _print_json(summaries: list["RunListing"]) -> None:
    import json
    from dataclasses import asdict

    rows = [asdict(s) | {"path": str(s.path), "created": s.created.isoformat()} for s in summaries]
    click.echo(json.dumps({"schema": 1, "runs": rows}))


def _print_list(summaries: list["RunListing"]) -> None:
    from rich.console import Console
    from rich.text import Text

    from ...common.text import counted, one_line

    console = Console(highlight=False)
    for summary in summaries:
        title = Text.assemble(
            (one_line(summary.id), "cyan"), (f"  {summary.created:%Y-%m-%d %H:%M}  ", "dim")
        )
        title.append(f"{one_line(summary.name)}  " if summary.name else "", "bold magenta")
        title.append(one_line(summary.title, _PROMPT_SHOWN), "bold")
        # The winner goes first, so that a narrow terminal cuts off the rest.
        parts = [Text("unfinished", "red")] if summary.unfinished else []
        parts += [
            Text(f"★ {one_line(summary.winner)}", "green") if summary.winner else Text("no winner", "dim")
        ]
        parts += [Text(one_line(lane)) for lane in summary.lanes if lane != summary.winner]
        parts += [Text(counted(summary.rounds, "round"), "dim")] if summary.rounds > 1 else []
        parts += [Text("load test", "dim")] if summary.load else []
        detail = Text(one_line(summary.problem), "red") if summary.problem else Text(" · ").join(parts)
        for line in (title, Text("  ") + detail):
            whole = not console.is_terminal or summary.problem is not None
            console.print(line, no_wrap=True, overflow="ignore" if whole else "ellipsis", soft_wrap=whole)


@click.group(
    invoke_without_command=True, subcommand_metavar="[COMMAND]", params=[*JSON], epilog=WHAT_A_RUN_IS
)
@click.option(
    "-s",
    "--search",
    default="",
    metavar="WORDS",
    help="List only runs with these words in their prompt, lanes, name, id or date.",
)
@click.pass_context
def runs(context: click.Context, search: str, as_json: bool) -> None:
    """List saved runs, or show, name or delete one."""
    if context.invoked_subcommand:
        return
    from ...race.history import list_runs

    summaries = [summary for summary in list_runs() if summary.matches(search)]
    if as_json:
        _print_json(summaries)
    elif summaries:
        _print_list(summaries)
    else:
        click.echo(f"No run matches {search!r}." if search else "There is no saved run yet.", err=True)


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
def show(run: str) -> None:
    """Print a run's prompt, answers and standings."""
    from ...common.text import one_line
    from ...race.history import find_run
    from ...race.results.summary import summarize
    from ...race.runs.playback import Playback
    from ..output.results import print_results

    found = Playback.open(find_run(run)).final
    click.secho(f"{one_line(summarize(found).title)}\n", bold=True)
    print_results(found)


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
@click.argument("name")
def name(run: str, name: str) -> None:
    """Name a run. An empty NAME removes its name."""
    from ...common.text import printable
    from ...race.history import find_run, name_run

    path = find_run(run)
    name_run(path, name)
    click.echo(
        printable(
            f"{path.stem} is now named {name.strip()!r}." if name.strip() else f"{path.stem} has no name now."
        )
    )


@runs.command(epilog=WHAT_A_RUN_IS)
@click.argument("references", nargs=-1, required=True, metavar="RUN...")
def delete(references: tuple[str, ...]) -> None:
    """Delete runs permanently."""
    from ...common.text import printable
    from ...race.history import delete_run, find_run

    # All are found first, so that a slip in one deletes none.
    for path in dict.fromkeys(find_run(reference).absolute() for reference in references):
        delete_run(path)
        click.echo(printable(f"Deleted {path}"))
