"""Advice for a model that its provider does not know: the nearest names in the provider's own list."""

import asyncio
import re
from difflib import get_close_matches

from ...common.text import excerpt
from ..errors import LaneError
from .client import ProviderClient
from .list_models import models_of

LISTING_WAIT_S = 3.0
_MOST_NAMED = 3


async def nearest_models_advice(client: ProviderClient, model: str) -> str | None:
    """None if there is no list, or if the model is in it and so the fault lies elsewhere."""
    if client.endpoint.vendor.platform == "azure":
        return None  # It lists base models, whereas a lane names a deployment.
    try:
        async with asyncio.timeout(LISTING_WAIT_S):
            names = await models_of(client)
    except (LaneError, TimeoutError):
        return None
    if not names or model in names:
        return None
    if advice := profile_advice(model, names):
        return advice
    # Other lanes are still being read, and a list may have hundreds of names.
    nearest = await asyncio.to_thread(_nearest, model, names)
    return f"The nearest of its models: {', '.join(nearest)}. `streamrace doctor LANE` lists them all."


def profile_advice(model: str, names: list[str]) -> str | None:
    """For a model that Bedrock serves only through inference profiles, such as `us.` and its id."""
    profiles = [name for name in names if re.fullmatch(rf"[a-z-]+\.{re.escape(model)}", name)]
    if "." not in model or model in names or not profiles:
        return None
    return f"It needs an inference profile. Name one in its place: {', '.join(profiles[:_MOST_NAMED])}."


def _nearest(model: str, names: list[str]) -> list[str]:
    by_lower_case = {name.lower(): name for name in (excerpt(name, 120) for name in names)}
    close = get_close_matches(model.lower(), by_lower_case, _MOST_NAMED)
    nearest = close or get_close_matches(model.lower(), by_lower_case, _MOST_NAMED, 0)
    return [by_lower_case[name] for name in nearest]
