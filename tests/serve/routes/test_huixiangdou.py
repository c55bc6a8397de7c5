"""/inference and /stream."""

import pytest
from serving import said, serving

from streamrace.providers.protocols.framing.sse import SseDecoder

LANE = "X-Streamrace-Lane"


def events(answer):
    return list(SseDecoder().feed(answer.raw))


@pytest.mark.downloads
def test_the_local_lane_answers_as_it_does_in_chat(real):
    body = {"prompt": "Answer yes or no: is snow white?", "history": [["Is grass red?", "No."]]}
    messages = [*said("Is grass red?"), {"role": "assistant", "content": "No."}, *said(body["prompt"])]
    text = (
        real.client.chat.completions.create(model="SmolLM2-135M", messages=messages)
        .choices[0]
        .message.content
    )
    answer = real.call("/inference", body)
    assert answer.body == {"text": text, "error": ""}
    assert answer.headers[LANE] == "SmolLM2-135M"
    assert "".join(data for _, data in events(real.call("/stream", body | {"backend": "local"}))) == text
    assert "no backend 'remote'" in real.call("/inference", body | {"backend": "remote"}).body["error"]


@pytest.mark.parametrize(
    ("backend", "model"),
    [
        ("local", "parrot"),
        ("remote", "parrot"),
        ("deepseek", "parrot"),
        ("Claude é", "claude-x"),
        ("anthropic", "claude-x"),
        ("gpt", "base"),
        ("any", "any"),
    ],
)
def test_a_backend_is_local_remote_a_provider_or_a_lane(remote, provider, backend, model):
    assert remote.call("/inference", {"prompt": "Hi", "backend": backend}).body["error"] == ""
    assert [request.body["model"] for request in provider.requests] == [model]


def test_a_header_names_the_remote_lane_used_in_place_of_a_local_one(remote, provider):
    answer = remote.call("/inference", {"prompt": "Hi", "backend": "local", "history": [["One", "Two"]]})
    assert answer.body == {"text": "You said: Hi", "error": ""}
    assert answer.headers[LANE].endswith("parrot")
    assert "X-Streamrace-Prompt-Cut" not in answer.headers
    assert [message["content"] for message in provider.requests[0].body["messages"]] == ["One", "Two", "Hi"]


def test_streamed_text_cannot_forge_an_event(remote):
    text = " one\n\nevent: error\ndata: two"
    answer = remote.call("/stream", {"prompt": text})
    assert answer.raw.startswith(b"data: You said: \r\n\r\n")
    assert events(answer) == [("message", "You said: "), ("message", text)]


def test_errors_are_in_the_form_that_its_clients_expect(remote):
    for body, status, words in [
        ({"prompt": "break"}, 200, "caught fire"),
        ({"prompt": "Hi", "backend": "nobody"}, 200, "no backend 'nobody'"),
        ({"prompt": "Hi", "history": [["alone"]]}, 400, "history[0]"),
        ({}, 400, "prompt"),
    ]:
        answer = remote.call("/inference", body)
        assert answer.status == status
        assert answer.body["text"] == ""
        assert words in answer.body["error"]
    (_, half), (name, message) = events(remote.call("/stream", {"prompt": "break"}))
    assert half == "Half"
    assert name == "error"
    assert "caught fire" in message


def test_a_config_file_sets_the_lane_its_key_and_its_length(tmp_path, provider):
    config = tmp_path / "config.ini"
    config.write_text(
        "[llm]\nenable_local = 0\nenable_remote = 1\n[llm.server]\nremote_type = 'gpt'\n"
        "remote_api_key = 'sk-from-the-file'\nremote_llm_model = 'gpt-4o-audio'\n"
        "remote_llm_max_text_length = 4\nlocal_llm_max_text_length = 2\n"
    )
    with serving("--config", config, OPENAI_BASE_URL=provider.url) as served:
        answer = served.call("/inference", {"prompt": "茴香豆是什么"})
        assert "sk-from-the-file" not in served.log
    assert answer.body["text"] == "You said: 茴香豆是"
    assert answer.headers["X-Streamrace-Prompt-Cut"] == "4"
    assert provider.requests[0].headers["authorization"] == "Bearer sk-from-the-file"
