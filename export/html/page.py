"""A race, a load test or a comparison as one web page that makes no network request."""

import base64
import hashlib
import string
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ...common.text import counted, figure, lane_letter, one_line, printable, sentence_case
from ...race.results.case_grid import SIGNS, reasons
from ...race.results.findings.finding import pieces
from ...race.results.questions import beside_reference, question_in, reference_of, step_lines, text_of
from ...race.results.status_text import yield_in_words
from ...race.results.summary import Summary, summarize
from ...race.runs.playback import Playback
from ...render.palette import DARK, LIGHT, Palette
from ..image import markup, plot
from ..image.typefaces import REGULAR, SANS, SANS_BOLD, embedded
from ..options import ExportOptions
from .answers import answer_html, flags_as_code
from .expectations import checks_in_words
from .keyframes import duration_of, pane_metrics, phase_spans
from .rounds import replay_values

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


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    of_text = (counted, figure, one_line, printable, lane_letter, pieces, sentence_case, text_of)
    of_traces = (answer_html, duration_of, pane_metrics, phase_spans, reasons, step_lines, yield_in_words)
    of_rounds = (beside_reference, checks_in_words, question_in, reference_of)
    for helper in (*of_text, *of_traces, *of_rounds, flags_as_code):
        environment.filters[helper.__name__] = helper
    environment.globals.update(markup=markup, drawer=plot, colours=len(DARK.lanes), signs=SIGNS)
    environment.globals.update(rounds=[], grid=None)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def export_summary(summary: Summary, options: ExportOptions, **replay: Any) -> str:
    page, document = map(_templates().get_template, ("page.html", "document.html"))
    body = page.render(replay, summary=summary, with_text=not options.numbers_only)
    script = (_FOLDER / "page.js").read_text("utf-8") if replay.get("rounds") else ""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return document.render(
        summary=summary, body=body, styles=_css(body), script=script, script_hash=script_hash
    )


def export(playback: Playback, options: ExportOptions) -> str:
    summary = summarize(playback.final)
    return export_summary(summary, options, **replay_values(playback, summary, not options.numbers_only))
