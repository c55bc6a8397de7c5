"""A race that is saved reads back as the same race."""

import json

import pytest
from awkward import awkward_text
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamrace import InputError
from streamrace.race.config.keys import KEYS, with_keys
from streamrace.race.config.race_file import (
    config_path,
    last_line_up,
    read_config,
    read_race,
    remember_line_up,
    write_race,
)
from streamrace.race.config.setup import Setup
from streamrace.race.config.sources import merge_sources

ACME = {"base_url": "http://127.0.0.1:9/v1", "key_required": False}
TOML_TRAPS = st.sampled_from(
    ["\r\n", '"""', "'''", "\\", "\\\n", "\0", "\x7f", "\u2028", "#", "[", "{", "true"]
)
text = st.lists(awkward_text.map(lambda each: each[:12]) | TOML_TRAPS, max_size=4).map("".join)
words = st.tuples(text, text).map("w".join)
numbers = st.integers(-(10**6), 10**6) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    text | numbers | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text, inner, max_size=2),
    max_leaves=4,
)
tables = st.dictionaries(text, values, max_size=2)
schemas = st.builds(lambda title: {"type": "object", "title": title}, text)
one_of = st.sampled_from


def some_of(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def few(items, least=0):
    return st.lists(items, min_size=least, max_size=2)


calls = st.just("look") | st.fixed_dictionaries({"name": st.just("look"), "arguments": tables})
expects = (
    words
    | numbers
    | some_of(
        contains=few(words, 1),
        not_contains=words.map("not {}".format),
        equals=text,
        choice=st.just("c"),
        may_call=st.just("look"),
        regex=st.just(r"\d+\n"),
        number=numbers,
        json=values,
        schema=schemas,
        tool=st.just(False) | few(calls),
    )
)
said = st.builds(lambda content: {"role": "user", "content": content}, words)
records = (
    words
    | few(said, 1)
    | st.fixed_dictionaries({"prompt": words}, optional={"id": words, "system": words, "expect": expects})
    | st.fixed_dictionaries({"messages": few(said, 1)})
    | st.fixed_dictionaries({"turns": few(words, 1)})
)
tool = st.fixed_dictionaries(
    {"name": st.just("look")}, optional={"description": text, "parameters": schemas, "strict": st.booleans()}
)
SETTINGS = {
    "system": text,
    "system_file": st.just("prompts.txt"),
    "max_tokens": st.integers(1, 10**6),
    "temperature": st.floats(0, 2),
    "top_p": st.floats(0.01, 1),
    "seed": st.integers(-(2**63), 2**63 - 1),
    "stop": words | few(words),
    "reasoning_effort": one_of(["none", "HIGH"]),
    "effort": st.just("low"),
    "presence_penalty": st.floats(-2, 2),
    "frequency_penalty": st.floats(-2, 2),
    "logit_bias": st.dictionaries(st.integers(0, 10**5), st.floats(-100, 100), max_size=2),
    "logprobs": st.integers(0, 20),
    "tools": st.just("tools.json") | st.lists(tool, max_size=1),
    "tool_choice": one_of(["auto", "look"]),
    "json_output": st.booleans() | schemas,
    "image_detail": st.just("low"),
    "ignore_eos": st.booleans(),
}
ANY_LANE = {
    "name": st.uuids().map(str),
    "price": st.fixed_dictionaries(
        {"input": st.floats(0, 99), "output": st.integers(0, 99)},
        optional={"cached": st.floats(0, 9), "cache_write": st.floats(0, 9)},
    ),
}
OWN_KEYS = {
    "acme:m": {
        "key_env": st.just("MY_KEY"),
        "headers": st.just({}),
        "extra_body": st.dictionaries(st.just("a.b c"), values),
        "rpm": st.integers(1, 99),
        "tpm": st.integers(1, 99),
    },
    "local:./model": {
        "device": st.just("cpu"),
        "precision": st.just("FP32"),
        "trust_remote_code": st.booleans(),
    },
    "voice:fake:fast": {
        "voice": st.just("en_US-amy-low"),
        "whisper": st.just("tiny.en"),
        "language": st.just("en"),
    },
    "openai/realtime:m@ws://127.0.0.1:9": {
        "reply": one_of(["text", "speech"]),
        "audio_format": st.just("pcmu"),
    },
}
lanes = st.one_of(
    st.fixed_dictionaries({"lane": st.just(lane)}, optional=own | ANY_LANE | SETTINGS)
    for lane, own in OWN_KEYS.items()
)
ALWAYS = {
    "lanes": few(lanes, 1),
    "vendors": some_of(aliases=st.just(["acme-2"]), extra_body=tables).map(lambda row: {"acme": ACME | row}),
}
QUESTIONS = {
    "prompt": text,
    "prompts": few(text),
    "prompts_file": st.just("prompts.txt"),
    "cases_file": st.just("prompts.txt"),
    "cases": few(records, 1),
}
RACE = {
    "prompt_per_round": st.booleans(),
    "files": few(one_of(["cat.png", "größe 1.pdf"])),
    "rounds": st.integers(1, 10_000),
    "metric": one_of(["ttft_ms", "tokens_per_s"]),
    "warmup": st.integers(0, 1000),
    "input_tokens": one_of([100, "1k:20"]),
    "lengths": one_of(["1k,4k", [100, "2k"], []]),
    "output_tokens": one_of([5, "40:4"]),
    "cache": one_of(["none", "prefix", "all"]),
    "allow_cache": st.booleans(),
    "every_turn": st.booleans(),
    "expect": expects,
    "may_call": few(st.just("look")),
    "budget": st.floats(1e-9, 1e9),
    "require": few(one_of(["ttft_ms.p95 < 500", "pass_rate>=90%"])),
    "retries": st.integers(0, 100),
    "timeout": st.floats(0.001, 86_400),
    "cold": st.booleans(),
    "solo": st.booleans(),
    "paced": st.booleans(),
    "speak": st.booleans(),
    "judge": st.just("fake:fast") | st.just({"lane": "acme:m", "temperature": 0.5}),
    "against": words,
    "tasks": st.booleans(),
    "max_steps": st.integers(1, 100),
    "tool_results": st.fixed_dictionaries(
        {"tool": st.just("look"), "result": values},
        optional={"arguments": tables, "delay_ms": st.integers(0, 999)},
    ).map(lambda entry: [entry]),
}
question = st.one_of(st.fixed_dictionaries({key: value}) for key, value in QUESTIONS.items())


def saved_and_opened(setup, folder, base=None):
    write_race(path := folder / "elsewhere" / "race.toml", setup)
    return read_race(path, base or Setup())


def test_the_property_covers_every_key():
    own = [key for keys in OWN_KEYS.values() for key in keys]
    # By the time that a race can be saved, `vary` has been spelt out as lanes.
    assert {*SETTINGS, *ANY_LANE, *own, *ALWAYS, *QUESTIONS, *RACE, "vary"} == set(KEYS)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(question, st.fixed_dictionaries(ALWAYS, optional=RACE | SETTINGS))
def test_a_saved_race_reads_back_equal(tmp_path, monkeypatch, question, keys):
    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    (tmp_path / "prompts.txt").write_text("One\nTwo\n")
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "look", "input_schema": {"type": "object"}}]))
    setup = with_keys(Setup(), question | keys, tmp_path)
    # A saved race holds its tools and system prompt itself, and so has fewer sources.
    assert saved_and_opened(setup, tmp_path).replace(sources=()) == setup.replace(sources=())


def test_a_generated_prompt_is_generated_again(tmp_path):
    write_race(tmp_path / "race.toml", merge_sources({"lanes": "fake:fast", "lengths": "100,200"}))
    assert merge_sources({}, race=tmp_path / "race.toml").plan().prompt_is_generated


def test_a_vendors_secrets_are_left_as_placeholders(tmp_path):
    row = ACME | {"headers": {"X-Team": "sesame"}, "extra_body": {"api_key": "sesame"}}
    setup = with_keys(Setup(), {"lanes": "acme:m", "vendors": {"acme": row}})
    assert write_race(tmp_path / "race.toml", setup)
    assert "sesame" not in (tmp_path / "race.toml").read_text()
    assert read_race(tmp_path / "race.toml", Setup()).specs()[0].provider == "acme"


def test_of_the_config_files_vendors_only_those_in_use_and_without_secrets_are_copied(tmp_path):
    config_path().parent.mkdir(parents=True)
    row = "base_url = 'http://127.0.0.1:9/v1'\nkey_required = false"
    config_path().write_text(
        f"[vendors.acme]\n{row}\n[vendors.idle]\n{row}\n[vendors.team]\n{row}\nheaders.X-Team = 'sesame'"
    )
    setup = with_keys(read_config(), {"lanes": ["acme:m", "team:m"]})
    assert saved_and_opened(setup, tmp_path).vendors == {"acme": ACME}
    assert saved_and_opened(setup, tmp_path, read_config()) == setup


def test_a_line_up_is_not_offered_without_the_race_file_that_named_its_vendor():
    setup = with_keys(Setup(), {"lanes": "acme:m", "vendors": {"acme": ACME}})
    remember_line_up(setup)
    assert last_line_up(Setup(vendors=setup.vendors)) == setup.lanes
    assert last_line_up(Setup()) == ()


def test_a_null_is_refused_and_no_file_is_left(tmp_path):
    setup = with_keys(Setup(), {"lanes": "fake:fast", "cases": [{"prompt": "a", "expect": {"json": [None]}}]})
    with pytest.raises(InputError, match="holds null"):
        write_race(tmp_path / "race.toml", setup)
    assert not (tmp_path / "race.toml").exists()
