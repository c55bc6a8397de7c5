"""Reads a page of any vendor's list of models."""

from typing import Any
from urllib.parse import urlencode

from ..protocols.base.error_replies import StreamError, is_error
from ..protocols.base.json_fields import dig, malformed

_PLACES = ("data", "models", "result", "modelSummaries", "inferenceProfileSummaries", "publisherModels")
# The field of a page that leads to the next, and the query parameter that takes it.
_NEXT_PAGE = {"nextPageToken": "pageToken", "next_page_token": "page_token", "nextToken": "nextToken"}


def model_names(page: Any) -> list[str]:
    rows = next((rows for rows in (page, *(dig(page, p) for p in _PLACES)) if isinstance(rows, list)), None)
    if rows is None and isinstance(page, dict) and is_error(page):
        raise StreamError(page)
    if rows is None:
        raise malformed("The server's answer is not a list of models.")
    # Cloudflare's `id` is a UUID; elsewhere `name` is only a title when there is an `id`.
    fields = ("name",) if dig(page, "result") else ("id", "modelId", "inferenceProfileId", "model", "name")
    names = (
        next(filter(None, (dig(row, field) for field in fields)), None) for row in filter(_is_usable, rows)
    )
    return [
        name.removeprefix("publishers/google/").removeprefix("models/")
        for name in names
        if isinstance(name, str)
    ]


def next_page_query(page: Any) -> str:
    """Empty on the last page."""
    tokens = {name: dig(page, field) for field, name in _NEXT_PAGE.items()}
    tokens["after_id"] = dig(page, "has_more") and dig(page, "last_id")
    return urlencode({name: token for name, token in tokens.items() if token and isinstance(token, str)})


def _is_usable(row: Any) -> bool:
    """Bedrock also lists the models that cannot be called by their own ids."""
    kinds = dig(row, "inferenceTypesSupported")
    return not isinstance(kinds, list) or "ON_DEMAND" in kinds
