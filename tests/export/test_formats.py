import csv
import io
import json
import re
from xml.etree import ElementTree

import pyte
import pytest
from conversations import chat
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image, ImageChops
from readings import report_of
from reply_script import HOSTILE_TEXT
from rich.segment import Segment
from saved_runs import exported, saved
from scripted import failed, header_of, records_of, reply

from streamrace.common.errors import InputError
from streamrace.common.text import figure
from streamrace.export.formats import FORMATS
from streamrace.export.image.cells import frames, rows_of
from streamrace.export.image.png import rows_to_png
from streamrace.export.image.svg import MARGIN
from streamrace.export.options import ExportOptions
from streamrace.export.write import export_run
from streamrace.providers import events
from streamrace.providers.request import Settings, Tool
from streamrace.race.records import AttachedFile, Named, Record
from streamrace.race.runs.playback import Playback
from streamrace.race.runs.race_run import RaceRun
from streamrace.render.palette import DARK

SECRET = "zebra"


@pytest.fixture
def run_file(tmp_path):
    lanes = [reply(texts=(HOSTILE_TEXT, "\n```\n<b>x</b>")), reply(first=0.2)]
    return saved(tmp_path / "run.jsonl", lanes, names=("=1|<i>`a", "two"), prompt=HOSTILE_TEXT)


def last_frame(run_file):
    playback = Playback.open(run_file)
    return next(frames(playback, ExportOptions(), [playback.duration]))


def csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))


replies = st.builds(
    reply,
    first=st.floats(0.001, 2),
    gap=st.floats(0, 0.2),
    texts=st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=8),
    usage=st.booleans(),
) | st.just(failed(events.Failure("no")))


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rounds=st.lists(st.tuples(replies, replies), min_size=1, max_size=3), detour=st.floats(0, 5))
def test_live_replayed_and_exported_numbers_are_equal(tmp_path, rounds, detour):
    live = RaceRun(header_of(("one", "two")))
    for record in records_of(*rounds):
        live.apply(record)
    report, path = report_of(live), saved(tmp_path / "run.jsonl", *rounds)
    playback = Playback.open(path)
    for position in (detour, 0, playback.duration):
        playback.seek(position)
    assert report_of(playback.run).results == report.results
    assert json.loads(exported(path, ".json").read_text()) == json.loads(report.to_json())
    for row, result in zip(csv_rows(exported(path, ".csv", numbers_only=True)), report.results, strict=True):
        for field in ("ttft_ms", "first_sentence_ms", "total_ms", "tokens_per_s", "output_tokens"):
            assert (float(row[field]) if row[field] else None) == getattr(result, field)


def test_svg_keeps_text_as_text_and_carries_its_glyphs(run_file):
    svg = exported(run_file, ".svg").read_text("utf-8")
    root = ElementTree.fromstring(svg)
    assert {element.tag.partition("}")[2] for element in root.iter()} == {
        "svg",
        "style",
        "rect",
        "g",
        "path",
        "text",
    }
    assert "<img" in "".join(root.itertext())
    assert set(re.findall(r"url\((\w+):", svg)) == {"data"}


def test_box_lines_join_up():
    frame = [[Segment(line)] for line in ("╭─────╮", "│     │", "╰─────╯")]
    picture = Image.open(io.BytesIO(rows_to_png(rows_of(frame, DARK), DARK.background))).convert("RGB")
    along = [(MARGIN + x, MARGIN + 9) for x in range(9, 54)] + [
        (MARGIN + 4, MARGIN + y) for y in range(14, 43)
    ]
    assert {"#" + bytes(picture.getpixel(point)).hex() for point in along} == {DARK.text}


def test_png_is_wide_enough_for_a_slide_and_shows_the_moment_asked_for(run_file):
    finish = exported(run_file, ".png", columns=60, rows=16).read_bytes()
    assert Image.open(io.BytesIO(finish)).width >= 1600
    assert exported(run_file, ".png", columns=60, rows=16, at=0.05).read_bytes() != finish


def test_gif_keeps_true_time_and_ends_on_the_finish(run_file):
    with Image.open(exported(run_file, ".gif")) as gif:
        elapsed = 0
        gif.seek(1)
        for number in range(2, gif.n_frames):
            elapsed += gif.info["duration"]
            gif.seek(number)
        still = Image.open(io.BytesIO(rows_to_png(last_frame(run_file), DARK.background)))
        errors = ImageChops.difference(gif.convert("RGB"), still.convert("RGB")).convert("L").histogram()
    assert elapsed == pytest.approx(Playback.open(run_file).duration * 1000, abs=30)
    assert sum(errors[64:]) < sum(errors) / 1000


def test_cast_plays_to_the_finish_with_no_escape_but_ours(run_file):
    header, *lines = map(json.loads, exported(run_file, ".cast").read_bytes().splitlines())
    output = "".join(text for _, _, text in lines)
    screen = pyte.Screen(header["width"], header["height"])
    pyte.Stream(screen).feed(output)
    assert screen.display == ["".join(cell.text for cell in row) for row in last_frame(run_file)]
    assert not re.search(r"[\x00-\x1f]", re.sub(r"\x1b\[(0[\d;]*m|\d+;\d+H|\?25[lh]|2J)", "", output))


def test_markdown_has_the_numbers_and_no_foreign_markup(run_file):
    html = MarkdownIt().enable("table").render(exported(run_file, ".md").read_text("utf-8"))
    assert not {"img", "b", "i", "a"} & set(re.findall(r"<(\w+)", html))
    assert "A <code>=1|&lt;i&gt;`a</code></td>" in html
    assert figure(200, "ms") in html


def test_csv_has_no_formula(run_file):
    rows = csv_rows(exported(run_file, ".csv"))
    assert [row["lane"] for row in rows] == ["'=1|<i>`a", "two"]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]


# Every format but those that hold no text to search, so that a new one is checked too.
@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix not in (".png", ".gif", ".wav")])
def test_numbers_only_leaves_out_every_word(tmp_path, suffix):
    every_kind_of_text = [
        (0, events.Attempt()),
        (0, events.Sent()),
        (0.1, events.Reasoning(SECRET)),
        (0.2, events.Text(SECRET, (events.Logprob(SECRET, -1),))),
        (0.2, events.Heard(SECRET)),
        (0.3, events.ToolCall(0, SECRET, f'"{SECRET}"')),
        (0.3, events.Note(SECRET)),
        (0.3, events.Facts({"echo": SECRET})),
        (0.4, events.End()),
    ]
    path = saved(
        tmp_path / "run.jsonl",
        [every_kind_of_text, failed(events.Failure(SECRET, SECRET, code=SECRET))],
        extra=[Record(0, 0, None, Named(SECRET))],
        prompt=SECRET,
        settings=Settings(system=SECRET, stop=(SECRET,), tools=(Tool(SECRET),), json_output={SECRET: 1}),
        attachments=(AttachedFile(SECRET, "image/png", 1, "0"),),
        earlier=(chat(SECRET, SECRET),) * 2,
    )
    assert SECRET in exported(path, suffix).read_text("utf-8")
    assert SECRET not in exported(path, suffix, numbers_only=True).read_text("utf-8")


@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix != ".wav"])
def test_a_run_that_never_started_still_exports(run_file, suffix):
    run_file.write_bytes(run_file.read_bytes().splitlines()[0])
    assert exported(run_file, suffix, columns=60, rows=16).stat().st_size


def test_a_failed_export_leaves_the_old_file_and_no_draft(run_file):
    def disk_full(done, total):
        raise OSError(28, "No space left on device")

    target = run_file.with_name("old.gif")
    target.write_text("old")
    with pytest.raises(InputError, match="no space left"):
        export_run(Playback.open(run_file), target, ExportOptions(on_progress=disk_full))
    assert target.read_text() == "old"
    assert set(run_file.parent.iterdir()) == {run_file, target}
