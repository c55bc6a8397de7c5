"""Asks a provider which models it has."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from ...common.errors import InputError, did_you_mean
from ...common.limits import MAX_EVENT_BYTES
from ..errors import LaneError, as_lane_error, lane_error
from ..network.transport import read_body
from ..protocols.base.error_replies import StreamError, is_error
from ..protocols.base.json_fields import decode_json, dig, malformed
from ..redaction import redact_url
from ..spec import LaneEntry, LaneSpec
from ..vendors.lookup import BUILT_IN, VendorRows, find_row, provider_names
from ..vendors.urls import add_query, check_url
from .client import ProviderClient
from .stream import http_error

_TIMEOUT_S = 15.0
_MOST_PAGES = 100
_PLACES = ("data", "models", "result", "modelSummaries", "inferenceProfileSummaries", "publisherModels")
# The field of a page that leads to the next, and the query parameter that takes it.
_NEXT_PAGE = {"nextPageToken": "pageToken", "next_page_token": "page_token", "nextToken": "nextToken"}


async def list_models(provider: str, vendor_rows: VendorRows, url: str | None = None) -> list[str]:
    names = provider_names(vendor_rows)
    with as_lane_error():
        name = names.get(provider.lower())
        if name is None or name in BUILT_IN:
            raise InputError(f"{provider!r} is not a hosted provider.{did_you_mean(provider, names)}")
        if url:
            check_url(url, "The URL")
    row = find_row(name, vendor_rows)
    spec = LaneSpec(entry=LaneEntry(name), name=name, provider=name, model="", url=url, vendor_row=row)
    return await list_lane_models(spec)


async def list_lane_models(spec: LaneSpec) -> list[str]:
    """Lists the models at a lane's address, using the lane's own key and headers."""
    with as_lane_error():
        client = ProviderClient(spec, reuse=False)
    try:
        return await models_of(client)
    finally:
        await client.close()


async def models_of(client: ProviderClient) -> list[str]:
    endpoint, private = client.endpoint, await client.private_headers()
    headers, redactor, urls = client.plain_headers | private, client.redactor(private), [client.models_url()]
    if endpoint.vendor.protocol == "bedrock":
        # It lists models at another host, and its current ones are called only through a profile.
        urls.append(endpoint.url("/inference-profiles?maxResults=1000"))
        if endpoint.official:
            urls = [url.replace("//bedrock-runtime.", "//bedrock.", 1) for url in urls]
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            with redactor.on_failures():
                names = await _names_at(client, urls[0], headers)
            for url in urls[1:]:
                with suppress(LaneError):  # A key need not have the right to list profiles.
                    names += await _names_at(client, url, headers)
    except TimeoutError:
        message = f"Timed out: {endpoint.host} did not list its models within {_TIMEOUT_S:g} s."
        raise lane_error(message, "Check the address and the network.", "timeout") from None
    return sorted({redactor.text(name) for name in names if name.isprintable()})


async def _names_at(client: ProviderClient, url: str, headers: dict[str, str]) -> list[str]:
    names: list[str] = []
    queries = [""]
    while len(queries) <= _MOST_PAGES:
        page = await _fetch_page(client, add_query(urlsplit(url), queries[-1]).geturl(), headers)
        # Google leaves an empty list out, so its last page may be `{}`.
        names += _names_in(page) if page or not names else []
        tokens = {name: dig(page, field) for field, name in _NEXT_PAGE.items()}
        tokens["after_id"] = dig(page, "has_more") and dig(page, "last_id")
        query = urlencode({name: token for name, token in tokens.items() if token and isinstance(token, str)})
        if query in queries:  # The last page's is empty.
            break
        queries.append(query)
    return names


async def _fetch_page(client: ProviderClient, url: str, headers: dict[str, str]) -> Any:
    async with await client.transport.send(url, headers, None, lambda *_: None) as response:
        if response.status == 404:
            message = f"HTTP 404: there is no list of models at {redact_url(url)}."
            raise lane_error(message, "Check the address. A server with no model list can still be raced.")
        if response.status != 200:
            raise await http_error(response, client.endpoint, _TIMEOUT_S)
        return decode_json(await read_body(response, MAX_EVENT_BYTES, _TIMEOUT_S * 2))


def _names_in(page: Any) -> list[str]:
    rows = next((rows for rows in (page, *(dig(page, p) for p in _PLACES)) if isinstance(rows, list)), None)
    if rows is None and isinstance(page, dict) and is_error(page):
        raise StreamError(page)
    if rows is None:
        raise malformed("The server's answer is not a list of models.")
    # Cloudflare's `id` is a UUID; elsewhere `name` is only a title when there is an `id`.
    fields = ("name",) if dig(page, "result") else ("id", "modelId", "inferenceProfileId", "model", "name")
    names: list[str] = []
    for row in rows:
        name = next(filter(None, (dig(row, field) for field in fields)), None)
        # Bedrock also lists the models that cannot be called by their own ids.
        kinds = dig(row, "inferenceTypesSupported")
        if isinstance(name, str) and (not isinstance(kinds, list) or "ON_DEMAND" in kinds):
            names.append(name.removeprefix("publishers/google/").removeprefix("models/"))
    return names
