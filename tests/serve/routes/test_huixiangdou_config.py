"""Reading HuixiangDou's config file. Nothing here opens a connection."""

import os

import pytest

from streamrace.common.errors import InputError
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.serve.routes.huixiangdou_config import FILE_KEY_VARIABLE, read_hybrid_config

KEY = "sk-0123456789"
CONFIG = f"""\
[worker]
enable_web_search = 1

[llm]
enable_local = 1
enable_remote = 1
client_url = "http://127.0.0.1:8888/inference"

[llm.server]
local_llm_path = "some/model"
local_llm_max_text_length = 3000
local_llm_bind_port = 8888
remote_type = "kimi"
remote_api_key = "{KEY}"
remote_llm_model = ""
remote_llm_max_text_length = 128000
rpm = 500
tpm = 9000
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv(FILE_KEY_VARIABLE, "")
    monkeypatch.setenv("LLM_API_TOKEN", "")

    def read(old="", new=""):
        assert old in CONFIG
        (path := tmp_path / "config.ini").write_text(CONFIG.replace(old, new))
        return read_hybrid_config(path, {})

    return read


def specs(config):
    return with_keys(Setup(), {"lanes": config.lanes}).specs()


def test_every_key_is_read(read):
    config = read()
    local, remote = specs(config)
    assert config.port == 8888
    assert config.local_characters == 3000
    assert config.remote_characters == 128000
    assert local.local is True
    assert local.model == "some/model"
    options = remote.entry.options
    assert options.rpm == 500
    assert options.tpm == 9000
    assert os.environ[options.key_env] == KEY
    assert KEY not in repr((config, remote))


@pytest.mark.parametrize(("switch", "left"), [("enable_local", "moonshot"), ("enable_remote", "local")])
def test_either_side_can_be_off(read, switch, left):
    assert [spec.provider for spec in specs(read(f"{switch} = 1", f"{switch} = 0"))] == [left]


@pytest.mark.parametrize(
    ("kind", "provider", "model", "url"),
    [
        ("kimi", "moonshot", "auto", "https://api.moonshot.cn/v1"),
        ("siliconcloud", "siliconflow", "Qwen/Qwen2.5-14B-Instruct", "https://api.siliconflow.cn/v1"),
        ("step", "stepfun", "auto", None),
        ("gpt", "openai", "gpt-5.4-mini", None),
        ("xi-api", "xi-api", "gpt-5.4-mini", None),
        ("DeepSeek", "deepseek", "deepseek-flash", None),
        ("zhipuai", "zhipu", "glm-4.7", None),
        ("puyu", "internlm", "intern-latest", None),
    ],
)
def test_each_vendor_has_a_default_model(read, kind, provider, model, url):
    remote = specs(read('"kimi"', f'"{kind}"'))[1]
    assert remote.provider == provider
    assert remote.model == model
    assert remote.url == url


@pytest.mark.parametrize("written", ["", "YOUR-API-KEY-HERE"])
def test_the_token_variable_stands_in_for_a_missing_key(read, monkeypatch, written):
    with pytest.raises(InputError, match="Set remote_api_key, or the variable LLM_API_TOKEN"):
        read(KEY, written)
    monkeypatch.setenv("LLM_API_TOKEN", "token")
    assert specs(read(KEY, written))[1].entry.options.key_env == "LLM_API_TOKEN"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (f'"{KEY}"', KEY, "not valid TOML (at line 14"),
        pytest.param("9000", "9" * 5000, "not valid TOML", id="a number too long for Python"),
        (f'"{KEY}"', f'["{KEY}"]', "llm.server.remote_api_key"),
        ('"kimi"', f'"{KEY}"', "remote_type must be a hosted provider"),
        ('"kimi"', '"groq"', "set remote_llm_model"),
        ("some/model", "", "needs local_llm_path"),
        ("rpm = 500", "rpm = 0", "llm.server.rpm"),
        ("enable_remote", "enable_remot", "misspelling of enable_remote"),
        ("[llm.server]", "[server]", "no [llm.server] table"),
    ],
)
def test_a_fault_is_named_and_the_key_is_not(read, old, new, words):
    with pytest.raises(InputError, match=r"config\.ini") as caught:
        read(old, new)
    assert words in str(caught.value)
    assert KEY not in str(caught.value)
