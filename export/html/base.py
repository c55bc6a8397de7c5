"""What the page of a race and the page of a load test share: styles, heading and set-up."""

import string
from dataclasses import fields
from pathlib import Path
from typing import Any

import jinja2

from ...common.text import counted, duration, figure, one_line, printable
from ...race.results.summary import circumstances, reply_of, settings_in_words
from ...race.runs.load_run import LoadRun
from ...race.runs.race_run import Run
from ...render.palette import DARK, LIGHT, Palette, lane_letter
from ..image.typefaces import BOLD, REGULAR, embedded

FOLDER = Path(__file__).parent
_FIGURE_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " –×·→★…"


def _variables(palette: Palette) -> str:
    roles = {f.name: value for f in fields(palette) if isinstance(value := getattr(palette, f.name), str)}
    roles |= {f"lane-{index}": colour for index, colour in enumerate(palette.lanes)}
    return "".join(f"--{role}:{colour};" for role, colour in roles.items())


def _styles() -> str:
    fonts = "".join(embedded(face, _FIGURE_CHARACTERS) for face in (REGULAR, BOLD))
    dark = f"@media screen and (prefers-color-scheme:dark){{:root{{{_variables(DARK)}}}}}"
    return f":root{{{_variables(LIGHT)}}}{dark}\n{(FOLDER / 'page.css').read_text('utf-8')}{fonts}"


def render_page(template: str, run: Run | LoadRun, numbers_only: bool, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for helper in (counted, duration, one_line, printable, reply_of, settings_in_words, lane_letter, figure):
        environment.filters[helper.__name__] = helper
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(template).render(
        run=run,
        names=[one_line(name) for name in run.names],
        colours=len(DARK.lanes),
        words=not numbers_only,
        created=run.header.created_at,
        circumstances=circumstances(run),
        styles=_styles(),
        **values,
    )
