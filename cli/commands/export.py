"""`streamrace export`: a run as a picture, a page, a film or a table."""

import re
import sys
from pathlib import Path

import click

from ..options import FILE, WHAT_A_RUN_IS, theme_option

_SIZE = re.compile(r"(\d{1,6})[x×](\d{1,6})")


@click.command(epilog=WHAT_A_RUN_IS)
@click.argument("run")
@click.option(
    "-o",
    "--output",
    type=FILE,
    required=True,
    metavar="FILE",
    help="Its ending picks the format: .png .svg .html .gif .cast .md .csv .json .wav",
)
@click.option(
    "--at", type=float, metavar="SECONDS", help="The moment of a .png or .svg.  [default: the finish]"
)
@click.option("--size", metavar="COLUMNSxROWS", help="Of a picture or film.  [default: 128x36]")
@theme_option
@click.option("--lane", metavar="LANE", help="The one lane of a .wav, by letter or name.")
@click.option("--numbers-only", is_flag=True, help="Leave out the prompt and the answers.")
def export(
    run: str,
    output: Path,
    at: float | None,
    size: str | None,
    theme: str,
    lane: str | None,
    numbers_only: bool,
) -> None:
    """Save a run as a picture, a page, a film or a table."""
    from dataclasses import replace

    from rich.console import Console
    from rich.progress import Progress

    from ...common.errors import InputError
    from ...common.text import printable
    from ...common.text import size as size_in_words
    from ...export.options import ExportOptions
    from ...export.write import export_run
    from ...race.history import find_run
    from ...race.runs.playback import Playback

    options = ExportOptions(at=at, theme=theme, numbers_only=numbers_only, lane=lane)
    if size is not None:
        if not (cells := _SIZE.fullmatch(size.lower())):
            raise InputError(f"--size takes columns and rows of text, as in 160x48, not {size!r}.")
        options = replace(options, columns=int(cells[1]), rows=int(cells[2]))
    playback = Playback.open(find_run(run))
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Exporting", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        export_run(playback, output, replace(options, on_progress=show))
    if playback.final.unfinished:
        click.echo("The run is unfinished: the export holds all that was recorded.", err=True)
    click.echo(printable(f"Wrote {output} ({size_in_words(max(output.stat().st_size, 1000))})"))
