from pathlib import Path

import pytest

from streamrace.common.errors import InputError
from streamrace.common.limits import MAX_LANES
from streamrace.local.voice.sample_question import spoken_question
from streamrace.race.config import spoken
from streamrace.race.config.defaults import LOCAL_LINE_UP
from streamrace.race.config.keys import with_keys
from streamrace.race.config.race_file import last_line_up, read_race, remember_line_up, write_race
from streamrace.race.config.setup import Setup

CLEAN = """\
prompts = ["Größe?", '''two
lines''']
rounds = 3
max_tokens = 50
stop = "END"
timeout = 5
logit_bias = { 42 = -5 }

[[lanes]]
lane = "fake:fast"

[[lanes]]
lane = "openai:m@http://127.0.0.1:9/v1"
name = "mine"
reasoning_effort = "low"
extra_body = { peft = "a" }
price = { input = 1, output = 2 }
"""


def read(folder, text):
    path = folder / "my räce.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_race(path, Setup())


def test_every_key_takes_effect(tmp_path):
    plan = (setup := read(tmp_path, CLEAN)).asking("Go").plan()
    assert setup.cases.prompts == ("Größe?", "two\nlines")
    assert plan.rounds == 3
    assert plan.conditions.timeout == 5
    first, second = plan.request(0).settings, plan.request(1).settings
    assert first.max_tokens == 50
    assert first.stop == ("END",)
    assert first.logit_bias == {42: -5}
    assert first.reasoning_effort is None
    assert second.max_tokens == 50
    assert second.reasoning_effort == "low"
    assert plan.lanes[1].name == "mine"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("max_tokens", "Max-Tokens").replace("[[lanes]]", "[[Lanes]]").replace('"low"', '"LOW"'),
        CLEAN.replace("rounds = 3", 'rounds = "3"'),
    ],
    ids=["byte-order mark", "crlf", "case", "loose"],
)
def test_a_file_as_people_save_it_is_the_same_race(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\ntemprature = 1", r"räce\.toml, line 3: unknown key 'temprature'. Did you mean 'temperature'"),
        ("expects = 'a'", "line 1: unknown key 'expects'. Did you mean 'expect'"),
        ("effort = 'much'", "line 1: effort: expected one of none, minimal, .*got 'much'"),
        ("metric = 0", "line 1: metric: expected text, got a whole number"),
        ("rounds = 0", "line 1: rounds: expected a whole number >= 1"),
        ("max_tokens = 'many'", "line 1: max_tokens: expected a whole number, got text"),
        ("metric = 'ttft'", "line 1: .*Did you mean 'ttft_ms'"),
        ("[[lanes]]\nlane = 'fake:fast'\nrmp = 3", "line 3: unknown key 'rmp'"),
        ("[[lanes]]\nlane = 'fake:fast'\napi_key = 'sk-x'", "line 3: api_key: keys are never kept"),
        ("[[lanes]]\nname = 'x'", "a lane needs its address"),
        ("\nprompt = 'open", "not valid TOML"),
        pytest.param("rounds = " + "9" * 5000, "not valid TOML", id="a number too long for Python"),
        ("tools = '~nobody-here/a.json'", "Cannot read .*no such file"),
        ('tools = "a\\u0000"', "is not a path"),
        ("format = 2", "Upgrade streamrace"),
        ("\ufeff\n\n".encode() + "prompt = 'é'".encode("latin-1"), "line 3: this is not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_paths_count_from_the_race_file(tmp_path):
    (tmp_path / "tools.json").write_text('[{"name": "f"}]')
    setup = read(tmp_path, "tools = 'tools.json'\nfiles = 'cat.png'")
    assert setup.settings.tools[0].name == "f"
    assert setup.files == (tmp_path / "cat.png",)


def test_a_secret_header_reaches_no_file(tmp_path):
    setup = with_keys(
        Setup(), {"lanes": [{"lane": "openai:m@http://127.0.0.1:9", "headers": {"x-key": "s3cret-value"}}]}
    )
    write_race(tmp_path / "race.toml", setup)
    remember_line_up(setup)
    assert "s3cret" not in (tmp_path / "race.toml").read_text()
    assert last_line_up(Setup()) == ()


def test_the_last_line_up_is_offered_only_while_it_can_race(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "not-a-real-key")
    setup = with_keys(Setup(), {"lanes": ["groq:m", "fake:fast"]})
    remember_line_up(setup)
    remember_line_up(Setup(lanes=LOCAL_LINE_UP))
    assert last_line_up(Setup()) == setup.lanes
    monkeypatch.delenv("GROQ_API_KEY")
    assert last_line_up(Setup()) == ()


@pytest.mark.parametrize(
    ("keys", "prompt", "message"),
    [
        ({}, " \n", "empty"),
        ({}, "caf\udce9", "not valid UTF-8"),
        ({"lanes": ["fake:fast"] * (MAX_LANES + 1)}, "Go", f"limit is {MAX_LANES}"),
        ({"tool_choice": "required"}, "Go", "there are no tools"),
        ({"tools": [{"name": "f"}], "tool_choice": "g"}, "Go", "the tools are: f"),
        ({"files": "missing.png"}, "Go", "missing.png"),
    ],
)
def test_a_race_that_cannot_start_says_why(keys, prompt, message):
    with pytest.raises(InputError, match=message):
        with_keys(Setup(), {"lanes": "fake:fast"} | keys).asking(prompt).plan()


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[3].glob("examples/*.toml")), ids=lambda p: p.name
)
def test_the_examples_are_races(example, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GROQ"):
        monkeypatch.setenv(f"{name}_API_KEY", "not-a-real-key")
    # Piper's voice is a download, so the sample recording stands for each typed turn.
    monkeypatch.setattr(spoken, "_said", said := {})
    monkeypatch.setattr(spoken, "_say", lambda texts: said.update(dict.fromkeys(texts, spoken_question())))
    setup = read_race(example, Setup())
    assert len(setup.plan().lanes) >= 2
