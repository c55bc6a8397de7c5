"""Asking a provider for its models."""

import pytest
from loopback import loopback
from paced_server import MODELS

from streamrace.providers.errors import LaneError
from streamrace.providers.http.list_models import list_models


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
