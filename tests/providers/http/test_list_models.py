"""Asking a provider for its models."""

import pytest
from loopback import loopback
from paced_server import MODELS
from replies import one_round

from streamrace.cli.diagnostics import check_lanes
from streamrace.providers.errors import LaneError
from streamrace.providers.http.lane import HttpLane
from streamrace.providers.http.list_models import list_models
from streamrace.providers.lane import Conditions
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry
from streamrace.race.config.setup import Setup


@pytest.mark.parametrize(
    ("provider", "path", "listing"),
    [
        ("together", "/models", [{"id": "m"}]),
        ("azure", "/openai/v1/models", {"data": [{"id": "m"}]}),
        ("anthropic", "/v1/models", {"data": [{"id": "m", "display_name": "M"}]}),
        ("gemini", "/v1beta/models", {"models": [{"name": "models/m"}]}),
        (
            "vertex",
            "/v1beta1/publishers/google/models",
            {"publisherModels": [{"name": "publishers/google/models/m"}]},
        ),
        ("cohere", "/v1/models", {"models": [{"name": "m"}]}),
        ("cloudflare", "/models/search", {"result": [{"id": "1f0c", "name": "m"}]}),
        ("ollama", "/api/tags", {"models": [{"model": "m"}, 5]}),
        ("bedrock", "/foundation-models", {"modelSummaries": [{"modelId": "m"}]}),
    ],
)
async def test_models_are_listed(provider, path, listing):
    with loopback(lambda _, peer: peer.reply(listing)) as server:
        assert await list_models(provider, {}, server.origin) == ["m"]
    assert server.everything[0].path.partition("?")[0] == path


async def test_listing_for_a_users_row_and_for_a_vendor_with_no_key(server):
    assert await list_models("mine", {"mine": {"base_url": server.url}}) == MODELS
    with pytest.raises(LaneError, match="GROQ_API_KEY"):
        await list_models("groq", {})


@pytest.mark.parametrize(
    ("provider", "place", "more", "query"),
    [
        ("vertex", "publisherModels", {"nextPageToken": "a+b="}, "pageToken=a%2Bb%3D"),
        ("gemini", "models", {"nextPageToken": "t"}, "pageToken=t"),
        ("cohere", "models", {"next_page_token": "t"}, "page_token=t"),
        ("anthropic", "data", {"has_more": True, "last_id": "a"}, "after_id=a"),
    ],
)
async def test_every_page_is_read_and_none_twice(provider, place, more, query):
    def answer(request, peer):
        peer.reply({place: [{"name": "b" if query in request.path else "a"}], **more})

    with loopback(answer) as server:
        assert await list_models(provider, {}, server.origin) == ["a", "b"]
    assert len(server.everything) == 2


async def test_an_error_in_place_of_the_list_is_shown():
    body = {"base_resp": {"status_code": 1004, "status_msg": "login fail"}}
    with loopback(lambda _, peer: peer.reply(body)) as server, pytest.raises(LaneError, match="login fail"):
        await list_models("openai", {}, server.origin)


CLAUDE = "anthropic.claude-haiku-5-5"


def bedrock(request, peer):
    if request.method == "POST":
        message = f"Invocation of model ID {CLAUDE} with on-demand throughput isn't supported."
        peer.reply({"message": message}, 400)
    elif "foundation-models" in request.path:
        kinds = {CLAUDE: "INFERENCE_PROFILE", "amazon.nova": "ON_DEMAND"}
        rows = [{"modelId": name, "inferenceTypesSupported": [kind]} for name, kind in kinds.items()]
        peer.reply({"modelSummaries": rows})
    elif "nextToken=2" in request.path:
        peer.reply({"inferenceProfileSummaries": [{"inferenceProfileId": f"us.{CLAUDE}"}]})
    else:
        peer.reply(
            {"inferenceProfileSummaries": [{"inferenceProfileId": "us.amazon.nova"}], "nextToken": "2"}
        )


async def test_bedrock_lists_its_profiles_and_not_the_models_that_need_one():
    with loopback(bedrock) as server:
        names = await list_models("bedrock", {}, server.origin)
    assert names == ["amazon.nova", "us.amazon.nova", f"us.{CLAUDE}"]


async def test_a_key_that_may_not_list_profiles_still_lists_models():
    def answer(request, peer):
        peer.reply({"message": "Denied"}, 403) if "profiles" in request.path else bedrock(request, peer)

    with loopback(answer) as server:
        assert await list_models("bedrock", {}, server.origin) == ["amazon.nova"]


@pytest.mark.parametrize(("model", "status"), [(f"us.{CLAUDE}", 0), ("amazon.nova", 0), (CLAUDE, 1)])
async def test_doctor_ticks_only_the_ids_that_work(capsys, model, status):
    with loopback(bedrock) as server:
        assert await check_lanes(Setup(lanes=(LaneEntry(f"bedrock:{model}@{server.origin}"),))) == status
    shown = capsys.readouterr().out
    assert shown.startswith("✗" if status else "✓")
    assert (f"in its place: us.{CLAUDE}" in shown) == bool(status)


async def test_a_race_names_the_profile_too():
    with loopback(bedrock) as server:
        lane = HttpLane(
            *resolve_lanes([LaneEntry(f"bedrock:{CLAUDE}@{server.origin}")]), Conditions(), adapt=True
        )
        reply = await one_round(lane)
        await lane.close()
    assert f"in its place: us.{CLAUDE}" in reply.failure.advice
