"""Checks the docs' links, and runs their examples that need no key, cluster or file of the reader's."""

import json
import re
import shlex
import subprocess
import sys
import textwrap
from itertools import dropwhile
from pathlib import Path

import pytest
from commands import STREAMRACE
from support_desk import desk, log
from terminal import terminal

from streamrace.common.paths import runs_folder
from streamrace.export.formats import FORMATS
from streamrace.providers.vendors.table import PRESETS
from streamrace.race.config.keys import KEYS
from streamrace.race.figures.definitions import FIGURES
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.plan.case import Expect

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS_SETUP = re.compile(rf"[ :]({'|'.join(PRESETS)})\b|--ray|--host|my-")
# Matches once the dashboard has drawn a frame, or the server is listening.
READY = re.compile(
    rb"\x1b\[\?1049h.*(standings|steps|awaiting a prompt|\xe2\x96\x88)|Ready\. Ctrl-C", re.DOTALL
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def command_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("streamrace")]


def arguments_of(line):
    return shlex.split(line, comments=True)[1:]


def commands(page):
    lines = (
        line for line in command_lines(page) if not NEEDS_SETUP.search(" ".join(["", *arguments_of(line)]))
    )
    # Until one of them has raced, `last` is a run that only the reader can make.
    return list(dropwhile(lambda line: "last" in arguments_of(line), lines))


@pytest.mark.downloads
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_work(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for line in commands(page):
        arguments, status = arguments_of(line), int(line.endswith("# exits with status 1"))
        with terminal([*STREAMRACE, *arguments], cwd=tmp_path) as screen:
            screen.until(lambda: screen.ended() or READY.search(screen.shown))
            stayed_open = not screen.ended()
            if stayed_open:
                screen.master.write(b"\x03")
            screen.until(screen.ended)
        # A load test that is interrupted exits with status 1.
        allowed = (0, 1) if stayed_open and "load" in arguments else (status,)
        assert screen.process.returncode in allowed, (arguments, screen.shown[-2000:])
        assert b"Traceback" not in screen.shown, arguments


def test_the_python_examples_work(tmp_path):
    code = "\n".join(blocks(ROOT / "docs/python-api.md", "python"))
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True, cwd=tmp_path
    )
    assert "simulated/tortoise ok" in done.stdout
    assert "simulated/slow got worse" in done.stdout


def test_the_race_file_example_works(tmp_path):
    (text,) = blocks(ROOT / "docs/race-files.md", "toml")
    (tmp_path / "race.toml").write_text(text)
    race = ["run", "--race", tmp_path / "race.toml", "--rounds", "1", "--max-tokens", "5"]
    assert b"thinker" in subprocess.run([*STREAMRACE, *race], capture_output=True, check=True).stdout


@pytest.mark.parametrize("field", METRICS)
def test_every_metric_is_described(field):
    page = "docs/voice.md" if METRICS[field].of_speech else "docs/metrics.md"
    assert f"`{field}`" in (ROOT / page).read_text("utf-8")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("metrics.md", FIGURES.keys() - METRICS.keys()),
        ("cases.md", Expect.__struct_fields__),
        # One is a short form of a key, and the other does nothing.
        ("race-files.md", KEYS.keys() - {"effort", "prompt_per_round"}),
    ],
    ids=["figure", "check", "setting"],
)
def test_every_figure_check_and_setting_is_described(page, names):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_export_format_is_described(suffix):
    assert f"| `{suffix}` |" in (ROOT / "docs/exports.md").read_text("utf-8")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings], anchor


def test_the_guide_to_choosing_leads_from_a_log_to_a_decision(tmp_path):
    page = ROOT / "docs/guides/choose-a-provider.md"
    assert json.loads(blocks(page, "json")[0]).keys() == log()[0].keys()
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, log())))
    with desk() as server:
        mocks = (f"openai:{model}@{server.url}" for model in ("big", "mid", "cheap", "judge"))
        lines = [
            re.sub(r"\b(openai|groq|anthropic):\S+", lambda _: next(mocks), each)
            for each in command_lines(page)
        ]
        raced, shown, _, graded = (
            subprocess.run(
                [*STREAMRACE, *arguments_of(line)], cwd=tmp_path, capture_output=True, check=True
            ).stdout
            for line in lines
        )
    for output in (raced, graded):
        assert re.search(rb"mid\s+can\s+replace\s+\S+big:\s+as\s+good\s+in\s+39\s+of\s+40", output)
    assert b"The judge: It should say 5 days." in shown
    assert "When does order 3 ship?" in (tmp_path / "decision.html").read_text("utf-8")


@pytest.fixture
def night(tmp_path, server):
    """Runs the nightly workflow's script, and returns its exit status and its summary."""
    (workflow,) = blocks(ROOT / "docs/guides/gate-a-nightly-run.md", "yaml")
    (steps,) = re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow)
    script = f'streamrace() {{ {shlex.join(STREAMRACE)} "$@"; }}\n{textwrap.dedent(steps)}'

    def run(more=""):
        race = f"lanes = ['openai:ttft1-n1@{server.url}']\nprompt = 'Go'\nexpect = 'lap'\nrounds = 50\n{more}"
        (tmp_path / "nightly.toml").write_text(race)
        (summary := tmp_path / "changes.md").write_text("")
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True)
        return done.returncode, summary.read_text("utf-8")

    return run


def test_the_nightly_check_passes_its_first_week_and_then_catches_a_slow_night(night, server):
    assert night() == (0, "Nothing was compared: no run like this one is a week old.\n")
    (first,) = runs_folder().glob("*.jsonl")
    first.write_bytes(re.sub(rb'"created":"\d{4}', b'"created":"2001', first.read_bytes(), count=1))
    answer = server.answer
    server.answer = lambda request, peer: (
        answer(request, peer) if len(server.requests) % 5 else peer.pause(0.5) and answer(request, peer)
    )
    status, summary = night()
    assert status == 1
    assert "first token p95 went from" in summary


def test_the_nightly_check_fails_on_a_missed_limit_or_bad_input_with_nothing_to_compare(night):
    assert night("require = ['total_ms<0']")[0] == 1
    assert night("no_such_key = 1") == (1, "")
