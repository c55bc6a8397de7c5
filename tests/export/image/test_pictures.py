import json
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from decisions import load_run, support_run
from msgspec.structs import replace
from PIL import Image, ImageChops
from saved_runs import exported, saved, written
from scripted import header_of, records_of, reply

import streamrace
from streamrace.common.errors import InputError
from streamrace.providers.request import Message
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.workload import Workload
from streamrace.race.records import RoundBegan
from streamrace.race.results.summary import summarize
from streamrace.race.runs.playback import Playback


def words_in(svg):
    texts = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(" ".join("".join(text.itertext()) for text in texts).split())


@pytest.fixture
def rounds(tmp_path):
    each = ([reply(gap=0.1, texts=(word,) * 4), reply(first=0.2)] for word in ("alpha ", "beta ", "gamma "))
    return saved(tmp_path / "run.jsonl", *each)


def test_a_card_is_drawn_at_twice_its_size(rounds):
    assert Image.open(exported(rounds, ".png", card=True)).size == (2400, 1350)


def test_a_card_gives_the_verdict_and_never_drops_its_chief_doubt(tmp_path):
    run_file = support_run(tmp_path / "run.jsonl", workload=Workload())
    words, summary = words_in(exported(run_file, ".svg", card=True)), summarize(Playback.open(run_file).final)
    headline = summary.text(summary.findings[0].sentence)
    assert headline.replace(": ", " ").lower() in " ".join(words.lower().split())
    assert "could be chance" in headline
    for text in ("2 January 2026", "15 rounds", "8/15", "$1.90"):
        assert text in words


def test_a_card_gives_a_cost_in_one_unit(tmp_path):
    words = words_in(exported(support_run(tmp_path / "run.jsonl", cases=1), ".svg", card=True))
    assert "Cost of 1,000 requests $0.050" in words
    assert set(re.findall(r"\$[\d.]*\d", words)) == {"$0.050", "$0.11", "$0.20", "$1.90"}


@pytest.mark.parametrize(("repeats", "count"), [(1, "3 questions"), (2, "6 rounds")])
def test_a_card_counts_the_questions_as_its_scores_do(tmp_path, repeats, count):
    turn = CaseTurn(
        CaseTurn.asking("Well?").messages, Expect(contains=("word",)), Message("assistant", "So.")
    )
    records = [
        replace(each, event=replace(each.event, case=min(turn_number, 1), turn=turn_number // 2))
        if isinstance(each.event, RoundBegan)
        else each
        for each in records_of(*[[reply(), reply(first=1)]] * 3 * repeats)
        for turn_number in [(each.round - 1) % 3]
    ]
    header = header_of(["a", "b"], cases=Cases((Case((turn,)), Case((turn, turn)))))
    words = words_in(exported(written(tmp_path / "run.jsonl", header, records), ".svg", card=True))
    assert f"2 lanes on {count}" in words
    assert f"{3 * repeats} of {3 * repeats} right" in words
    assert "2 cases" not in words


def test_a_card_keeps_names_as_text_and_can_leave_out_the_question(tmp_path):
    run_file = saved(
        tmp_path / "run.jsonl", [reply(), reply(first=1)], names=("<a>&\x1b", "b"), prompt="zebra"
    )
    assert "zebra <a>&␛ finished first" in words_in(exported(run_file, ".svg", card=True))
    assert "zebra" not in exported(run_file, ".svg", card=True, numbers_only=True).read_text("utf-8")


def test_a_run_that_never_started_still_has_a_card(rounds):
    rounds.write_bytes(rounds.read_bytes().splitlines()[0])
    assert "UNFINISHED" in words_in(exported(rounds, ".svg", card=True))


def test_a_picture_of_one_round_shows_it_and_counts_from_its_start(rounds):
    assert words_in(exported(rounds, ".svg", round=2)).count("beta") == 4
    assert words_in(exported(rounds, ".svg", round=2, at=0.25)).count("beta") == 2
    assert words_in(exported(rounds, ".svg", round=2, present=True)) != words_in(
        exported(rounds, ".svg", round=2)
    )


def test_a_film_of_one_round_plays_at_the_speed_asked_for(rounds):
    _, *events = map(json.loads, exported(rounds, ".cast", round=2, speed=2).read_text("utf-8").splitlines())
    assert events[-2][0] == pytest.approx(0.2)
    assert "gamma" not in "".join(text for *_, text in events)


def test_the_thumbnail_of_a_gif_is_the_finish(rounds):
    with Image.open(exported(rounds, ".gif", round=1, columns=60, rows=16)) as gif:
        first = gif.convert("RGB")
        gif.seek(gif.n_frames - 1)
        assert not ImageChops.difference(first, gif.convert("RGB")).getbbox()


@pytest.mark.parametrize(("suffix", "options"), [(".png", {}), (".png", {"card": True}), (".gif", {})])
def test_a_character_that_no_font_has_is_named(tmp_path, suffix, options):
    # The first is from Tangut, for which hardly any machine has a font.
    run_file, warnings = saved(tmp_path / "run.jsonl", [reply(), reply()], prompt="\U00017000 é ✓"), []
    exported(run_file, suffix, columns=80, rows=24, on_warning=warnings.append, **options)
    assert [warning.partition(",")[0] for warning in warnings] == ["No font on this machine has \U00017000"]


def test_the_python_api_passes_on_the_warning_of_a_missing_character(tmp_path):
    report = streamrace.open_run(saved(tmp_path / "run.jsonl", [reply(), reply()], names=("\U00017000", "b")))
    for source in (report, streamrace.compare(report, report)):
        with pytest.warns(UserWarning, match="No font on this machine has \U00017000"):
            source.export(tmp_path / "out.png")


@pytest.mark.parametrize(
    ("suffix", "options", "cause"),
    [
        (".html", {"card": True}, "--card makes"),
        (".png", {"card": True, "round": 1}, "a card sums up"),
        (".png", {"speed": 2}, "--speed sets"),
        (".gif", {"speed": float("nan")}, "The speed goes from"),
        (".md", {"present": True}, "--present is for"),
        (".png", {"round": 4}, "no round 4: the run has 3 rounds"),
        (".cast", {"round": 0}, "no round 0"),
    ],
)
def test_an_option_that_does_not_fit_is_explained(rounds, suffix, options, cause):
    with pytest.raises(InputError, match=cause):
        exported(rounds, suffix, **options)


@pytest.mark.parametrize("options", [{"round": 1}, {"present": True}])
def test_a_load_test_has_no_round_and_no_presentation(tmp_path, options):
    with pytest.raises(InputError, match="this run is a load test"):
        exported(load_run(tmp_path / "run.jsonl"), ".png", **options)


def test_a_terminated_export_leaves_no_draft(rounds):
    script = (
        "import signal, sys, pathlib, streamrace.export.write as w; run = pathlib.Path(sys.argv[1]); "
        "stop = w.ExportOptions(on_progress=lambda *_: signal.raise_signal(signal.SIGTERM)); "
        "w.export_run(w.Playback.open(run), run.with_suffix('.gif'), stop)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, rounds], cwd=rounds.parent).returncode
        == 128 + signal.SIGTERM
    )
    assert list(rounds.parent.iterdir()) == [rounds]
