"""A race or a load test as one web page that makes no network request."""

import base64
import string
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import jinja2

from ...common.text import counted, duration, figure, one_line, printable
from ...race.results.method import describe_settings
from ...race.results.questions import reply_of
from ...race.results.summary import summarize
from ...race.runs.load_run import LoadRun
from ...race.runs.playback import Playback
from ...render.palette import DARK, LIGHT, PALETTES, Palette, lane_letter
from ..image import svg
from ..image.typefaces import BOLD, REGULAR, embedded
from ..options import ExportOptions
from .race import race_values

_FOLDER = Path(__file__).parent
_FIGURE_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " –×·→★…"


def _css_variables(palette: Palette) -> str:
    roles = {f.name: value for f in fields(palette) if isinstance(value := getattr(palette, f.name), str)}
    roles |= {f"lane-{index}": colour for index, colour in enumerate(palette.lanes)}
    return "".join(f"--{role}:{colour};" for role, colour in roles.items())


def _css() -> str:
    fonts = "".join(embedded(face, _FIGURE_CHARACTERS) for face in (REGULAR, BOLD))
    dark = f"@media screen and (prefers-color-scheme:dark){{:root{{{_css_variables(DARK)}}}}}"
    return f":root{{{_css_variables(LIGHT)}}}{dark}\n{(_FOLDER / 'page.css').read_text('utf-8')}{fonts}"


def _load_values(playback: Playback, options: ExportOptions) -> dict[str, Any]:
    pictures = {theme: svg.export(playback, replace(options, theme=theme)) for theme in PALETTES}
    return {
        "headline": f"{counted(len(playback.header.lanes), 'lane')} under load",
        "pictures": {theme: base64.b64encode(each.encode()).decode() for theme, each in pictures.items()},
        "script_hash": None,
    }


def export(playback: Playback, options: ExportOptions) -> str:
    run = playback.final
    summary = summarize(run)
    if isinstance(run, LoadRun):
        template, values = "load.html", _load_values(playback, options)
    else:
        template, values = "race.html", race_values(run, summary, playback.records, options.numbers_only)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for helper in (counted, duration, one_line, printable, reply_of, describe_settings, lane_letter, figure):
        environment.filters[helper.__name__] = helper
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(template).render(
        run=run,
        names=[one_line(name) for name in run.names],
        colours=len(DARK.lanes),
        with_text=not options.numbers_only,
        created=run.header.created_at,
        summary=summary,
        styles=_css(),
        **values,
    )
