"""Extracts request IDs, rate limits and timings from response headers."""

import re
from collections.abc import Mapping

from ...common.text import excerpt
from ..events import Fact

_REQUEST_ID = (
    "x-request-id",
    "request-id",
    "apim-request-id",
    "x-amzn-requestid",
    "x-debug-trace-id",
    "mistral-correlation-id",
    "cf-ray",
)
_NUMBERS = {
    f"{unit}_{measure}": (
        f"x-ratelimit-{measure}-{unit}",
        f"anthropic-ratelimit-{unit}-{measure}",
        f"x-ratelimit-{measure}-{unit}-minute",
    )
    for unit in ("requests", "tokens")
    for measure in ("remaining", "limit")
} | {
    "utilization_percent": ("azure-openai-deployment-utilization",),
    # Measured until the headers are sent, so for a stream it is neither time to first token nor total time.
    "processing_ms": ("openai-processing-ms", "x-envoy-upstream-service-time"),
}
_NUMBER = re.compile(r"(\d{1,15})(\.\d{1,9})?", re.ASCII)


def header_facts(headers: Mapping[str, str]) -> dict[str, Fact]:
    facts: dict[str, Fact] = {}
    if request_id := next(filter(None, map(headers.get, _REQUEST_ID)), None):
        facts["request_id"] = _printable(request_id)
    if gateway_id := headers.get("apim-request-id"):
        facts["apim_request_id"] = _printable(gateway_id)
    for fact, names in _NUMBERS.items():
        if found := _NUMBER.match(next(filter(None, map(headers.get, names)), "")):
            facts[fact] = float(found[0]) if found[2] else int(found[0])
    if timing := re.search(r"gfet4t7; *dur=(\d{1,15})", headers.get("server-timing", ""), re.ASCII):
        facts["processing_ms"] = int(timing[1])
    return facts


def _printable(value: str) -> str:
    return "".join(filter(str.isprintable, excerpt(value, 200)))
