import pytest
from click.testing import CliRunner
from loopback import loopback
from paced_server import MODELS, paced_server

from streamrace.cli.main import streamrace

KEY = "pit-0123456789abcdefghij"


def doctor(*arguments):
    result = CliRunner().invoke(streamrace, ["doctor", *arguments], catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


def test_the_overview_names_variables_but_shows_no_key_and_contacts_nothing(tmp_path, monkeypatch, without):
    without()
    monkeypatch.setattr("streamrace.cli.diagnostics.describe_device", lambda: "an abacus")
    monkeypatch.setenv("GROQ_API_KEY", "")
    (tmp_path / "keys.env").write_text(f"GROQ_API_KEY={KEY}\n")
    with paced_server() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        status, output = doctor("--env-file", str(tmp_path / "keys.env"))
    assert status == 0
    assert server.everything == []
    assert KEY not in output
    for line in (
        "✓ groq key in GROQ_API_KEY",
        "xai set XAI_API_KEY",
        "ollama needs no key",
        "device an abacus",
    ):
        assert line in output


def test_a_missing_extra_is_named_with_its_command(without):
    without("local", "ray")
    assert 'ray extra missing. Run `pip install ".[ray]"`' in doctor()[1]
    assert 'local extra missing. Run `pip install ".[local]"`' in doctor()[1]
    assert doctor("local:model")[0] == 1


def test_a_lane_is_checked_with_its_own_key_and_no_prompt(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with paced_server() as server:
        status, output = doctor(f"openai:ttft30@{server.url}", "fake:fast", "--key-env", "MY_KEY")
    assert status == 0
    assert output.startswith("? openai:ttft30@")
    assert "Did you mean 'ttft300'?" in output
    assert ", ".join(MODELS) in output
    assert [(r.method, r.headers["authorization"]) for r in server.everything] == [("GET", f"Bearer {KEY}")]


def test_a_provider_alone_lists_its_models(monkeypatch):
    with paced_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert doctor("openai") == (0, f"✓ openai It answers, and lists 2 models. {', '.join(MODELS)}")


def test_a_refused_key_fails_its_lane_alone_and_is_not_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with loopback(lambda _, peer: peer.reply({"error": f"\x1b[2Jbad key {KEY}"}, 401)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        status, output = doctor("openai:m", "fake:fast")
    assert status == 1
    assert KEY not in output
    assert "\x1b" not in output
    assert "HTTP 401" in output
    assert "OPENAI_API_KEY" in output
    assert "✓ fake:fast" in output


@pytest.mark.parametrize(
    ("lane", "cause"),
    [("groq:m", "GROQ_API_KEY"), ("antropic:m", "Did you mean 'anthropic'?"), ("vertex:m", "gcloud auth")],
)
def test_a_lane_that_cannot_be_opened_is_bad_input(monkeypatch, lane, cause):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "pits")
    status, output = doctor(lane)
    assert status == 2
    assert cause in output


def test_the_cache_is_shown_with_its_size(tmp_path, monkeypatch, without):
    without("local")
    monkeypatch.setattr("streamrace.cli.diagnostics.cache_folder", lambda: tmp_path / "cache")
    assert "cache empty" in doctor()[1]
    (tmp_path / "cache" / "models").mkdir(parents=True)
    (tmp_path / "cache" / "models" / "a.int8").write_bytes(bytes(3_000_000))
    assert f"cache 3 MB in {tmp_path / 'cache'}, safe to delete" in doctor()[1]
