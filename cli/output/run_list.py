"""Prints the list of saved runs, as text or as JSON."""

import json
from dataclasses import asdict

import click
from rich.console import Console
from rich.text import Text

from ...common.text import counted, one_line
from ...race.history import RunListing

_PROMPT_SHOWN = 200


def print_json(listings: list[RunListing]) -> None:
    rows = [asdict(s) | {"path": str(s.path), "created": s.created.isoformat()} for s in listings]
    click.echo(json.dumps({"schema": 1, "runs": rows}))


def _result(listing: RunListing) -> Text:
    if not listing.winner:
        return Text("no winner", "dim")
    # The reference also stays when the cases are too few to tell, which is no win.
    if listing.winner == listing.against:
        return Text.assemble(one_line(listing.winner), (" stays the reference", "dim"))
    return Text(f"★ {one_line(listing.winner)}", "green")


def print_list(listings: list[RunListing]) -> None:
    console = Console(highlight=False)
    for listing in listings:
        title = Text().append(one_line(listing.id), "cyan")
        title.append(f"  {listing.created:%Y-%m-%d %H:%M}  ", "dim")
        title.append(f"{one_line(listing.name)}  " if listing.name else "", "bold magenta")
        title.append(one_line(listing.title, _PROMPT_SHOWN), "bold")
        # The winner goes first, so that a narrow terminal cuts off the rest.
        parts = [Text("unfinished", "red")] if listing.unfinished else []
        parts.append(_result(listing))
        parts += [Text(one_line(lane)) for lane in listing.lanes if lane != listing.winner]
        parts += [Text(counted(listing.rounds, "round"), "dim")] if listing.rounds > 1 else []
        parts += [Text("load test", "dim")] if listing.load else []
        detail = Text(one_line(listing.problem), "red") if listing.problem else Text(" · ").join(parts)
        for line in (title, Text("  ") + detail):
            whole = not console.is_terminal or listing.problem is not None
            console.print(line, no_wrap=True, overflow="ignore" if whole else "ellipsis", soft_wrap=whole)
