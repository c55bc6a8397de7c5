"""Computes the cost of a reply, from the lane's own price or from the data bundled with genai-prices."""

from ...common.errors import InputError
from ..events import Usage
from ..spec import LaneSpec, Price
from .lookup import BUILT_IN, load_vendor
from .urls import find_base_url, is_own_host


def cost_usd(spec: LaneSpec, usage: Usage) -> float | None:
    read = _given(usage.billed_input_tokens, usage.input_tokens)
    output = 0 if spec.api == "embeddings" else _given(usage.billed_output_tokens, usage.output_tokens)
    if read is None or output is None:
        return None
    cached = min(usage.cached_tokens or 0, read) if usage.billed_input_tokens is None else 0
    written = min(usage.cache_write_tokens or 0, read - cached)
    uncached = read - cached - written
    if price := spec.entry.options.price:
        return _at_price(price, uncached, cached, written, output)
    if (price_id := _price_id(spec)) is None:
        return None

    import genai_prices  # Slow to load, and most of a race's processes never need it.

    # The library needs to know how much of the audio was cached. If that is not reported, take the least.
    cached_audio = _given(usage.cached_audio_tokens, max((usage.input_audio_tokens or 0) - uncached, 0))
    billed = genai_prices.Usage(
        input_tokens=read,
        output_tokens=output,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(usage.cache_write_1h_tokens or 0, written),
        # Speech and pictures cost several times what text does.
        input_audio_tokens=usage.input_audio_tokens,
        output_audio_tokens=usage.output_audio_tokens,
        cache_audio_read_tokens=cached_audio,
        audio_seconds=usage.input_audio_seconds,
        input_audio_seconds=usage.input_audio_seconds,
        output_image_tokens=usage.output_image_tokens,
        web_searches=usage.web_searches,
    )
    # Anthropic calls its tier a speed.
    tier = {"service_tier": usage.service_tier, "speed": usage.service_tier} if usage.service_tier else None
    try:
        calculation = genai_prices.calc_price(billed, spec.model, provider_id=price_id, price_context=tier)
    except (LookupError, ValueError):
        return None
    return float(calculation.total_price)


def _given(count: int | None, otherwise: int | None) -> int | None:
    return otherwise if count is None else count


def _at_price(price: Price, uncached: int, cached: int, written: int, output: int) -> float:
    parts = (
        (uncached, price.input),
        (cached, price.cached),
        (written, price.cache_write),
        (output, price.output),
    )
    return sum(tokens * (price.input if rate is None else rate) for tokens, rate in parts) / 1e6


def _price_id(spec: LaneSpec) -> str | None:
    """The vendor's ID in genai-prices. None at any other address, where its prices do not apply."""
    if spec.provider in BUILT_IN:
        return None
    try:
        vendor = load_vendor(spec.provider, spec.vendor_row)
        return vendor.price_id if is_own_host(vendor, find_base_url(vendor, spec.url)) else None
    except InputError:
        return None
