"""A race, a load test or a comparison as one web page that makes no network request."""

import base64
import hashlib
import string
from pathlib import Path
from typing import Any

import jinja2

from ...common.text import counted, lane_letter, one_line, printable, sentence_case
from ...race.results.case_grid import SIGNS, reasons
from ...race.results.findings.finding import pieces
from ...race.results.questions import step_lines, text_of
from ...race.results.status_text import yield_in_words
from ...race.results.summary import Summary, summarize
from ...race.runs.playback import Playback
from ...render.palette import DARK, LIGHT, Palette
from ..image import markup, plot
from ..image.typefaces import REGULAR, SANS, SANS_BOLD, embedded
from ..options import ExportOptions
from .answers import answer_html
from .rounds import lanes_disagree, replay_values

_FOLDER = Path(__file__).parent
_ALWAYS_EMBEDDED = string.printable + "–×·→★…✓✗◆“”‘’—‹›"


def _css_variables(palette: Palette) -> str:
    return "".join(f"--{role}:{colour};" for role, colour in markup.colours_of(palette).items())


def _css(text: str) -> str:
    characters = "".join(sorted({*text, *_ALWAYS_EMBEDDED}))
    fonts = "".join(embedded(face, characters) for face in (SANS, SANS_BOLD, REGULAR))
    dark = f"@media screen and (prefers-color-scheme:dark){{:root{{{_css_variables(DARK)}}}}}"
    sheets = "".join((_FOLDER / name).read_text("utf-8") for name in ("page.css", "rounds.css"))
    return f":root{{{_css_variables(LIGHT)}}}{dark}\n{markup.styles()}{sheets}{fonts}"


def _page(summary: Summary, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    helpers = (counted, one_line, printable, lane_letter, pieces, sentence_case, text_of)
    for helper in (*helpers, answer_html, reasons, step_lines, yield_in_words, lanes_disagree):
        environment.filters[helper.__name__] = helper
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    values |= {
        "summary": summary,
        "markup": markup,
        "drawer": plot,
        "colours": len(DARK.lanes),
        "signs": SIGNS,
    }
    body = environment.get_template("page.html").render(values)
    script = (_FOLDER / "page.js").read_text("utf-8") if values["rounds"] else ""
    return environment.get_template("document.html").render(
        summary=summary,
        body=body,
        styles=_css(body),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def export_summary(summary: Summary, options: ExportOptions) -> str:
    return _page(summary, with_text=True, rounds=[], grid=None)


def export(playback: Playback, options: ExportOptions) -> str:
    with_text = not options.numbers_only
    return _page(summarize(playback.final), with_text=with_text, **replay_values(playback, with_text))
