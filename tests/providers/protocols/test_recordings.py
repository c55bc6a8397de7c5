"""Recorded HTTP replies, through each parser and a whole lane."""

import json

import pytest
from loopback import loopback
from provider_tables import RECORDED_PROTOCOLS, RECORDED_VENDORS
from recordings import RECORDINGS, cases_with, check_content, needs_recordings
from replies import parse_every_way, race

from streamrace.providers.events import Embedding, Facts, Responded
from streamrace.providers.protocols.registry import load_protocol

LANES = {
    "openai-chat": ("openai", "chat"),
    "openai-responses": ("openai", "responses"),
    "openai-embeddings": ("openai", "embeddings"),
    "anthropic": ("anthropic", "chat"),
    "gemini": ("gemini", "chat"),
    "cohere": ("cohere", "chat"),
    "cohere-embed": ("cohere", "embeddings"),
    "cloudflare": ("cloudflare", "chat"),
    "ollama": ("ollama", "chat"),
    "bedrock": ("bedrock", "chat"),
}

pytestmark = needs_recordings


def load(name):
    folder = RECORDINGS / name
    family, api = LANES[folder.parent.name]
    api = "v1" if folder.name.startswith("v1-") else "completions" if "generate" in folder.name else api
    return json.loads((folder / "case.json").read_bytes()), (folder / "body").read_bytes(), family, api


CASES = cases_with("body")


def check(reply, expected):
    check_content(reply, expected)
    if expected["error"]:
        assert expected["error"] in reply.failure.message
        assert reply.failure.advice
    else:
        assert reply.failure is None
    if wanted := expected.get("embeddings"):
        vectors = [event.vector for event in reply.of(Embedding)]
        assert [len(vector) for vector in vectors] == [wanted["dimensions"]] * wanted["count"]
        assert vectors[0][:3] == pytest.approx(wanted["first_values"], abs=1e-6)


@pytest.mark.parametrize("name", [name for name in CASES if load(name)[0]["status"] == 200])
def test_a_stream_parses_the_same_however_it_is_split(name):
    case, body, family, api = load(name)
    reply = parse_every_way(load_protocol(family, api), body, content_type=case["headers"]["content-type"])
    check(reply, case["expect"])


@pytest.mark.parametrize("name", CASES)
async def test_a_lane_reads_it_from_a_server(name):
    case, body, family, api = load(name)
    with loopback(lambda _, peer: peer.reply(body, case["status"], case["headers"])) as server:
        reply = await race(f"{family}/{api}:model@{server.origin}", cold=True)
    check(reply, case["expect"])
    assert reply.of(Responded) == [Responded(case["status"])]
    if remaining := case["headers"].get("x-ratelimit-remaining-requests"):
        assert reply.of(Facts)[0].values["requests_remaining"] == int(remaining)


def test_the_manual_claims_only_what_was_recorded():
    cases = [load(name) for name in CASES]
    assert {case["provider"] for case, *_ in cases if case["status"] == 200} == RECORDED_VENDORS
    assert {(family, api) for *_, family, api in cases} == RECORDED_PROTOCOLS
