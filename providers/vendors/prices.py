"""Computes the cost of a reply, from the lane's own price or from the data bundled with genai-prices."""

from ...common.errors import InputError
from ..events import Usage
from ..spec import LaneSpec, Price
from .lookup import BUILT_IN, load_vendor
from .urls import find_base_url, is_own_host


def cost_usd(spec: LaneSpec, usage: Usage) -> float | None:
    output = 0 if spec.api == "embeddings" else usage.output_tokens
    if usage.input_tokens is None or output is None:
        return None
    cached = min(usage.cached_tokens or 0, usage.input_tokens)
    if price := spec.entry.options.price:
        return _at_price(price, usage.input_tokens, cached, output)
    if (price_id := _price_id(spec)) is None:
        return None

    import genai_prices  # Slow to load, and most of a race's processes never need it.

    billed = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=output,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens or 0, usage.input_tokens - cached),
        # Speech costs several times what text does.
        input_audio_tokens=usage.input_audio_tokens,
        output_audio_tokens=usage.output_audio_tokens,
        cache_audio_read_tokens=usage.cached_audio_tokens,
    )
    try:
        calculation = genai_prices.calc_price(billed, spec.model, provider_id=price_id)
    except (LookupError, ValueError):
        return None
    return float(calculation.total_price)


def _at_price(price: Price, input_tokens: int, cached: int, output_tokens: int) -> float:
    cached_price = price.input if price.cached is None else price.cached
    return (
        (input_tokens - cached) * price.input + cached * cached_price + output_tokens * price.output
    ) / 1e6


def _price_id(spec: LaneSpec) -> str | None:
    """The vendor's ID in genai-prices. None at any other address, where its prices do not apply."""
    if spec.provider in BUILT_IN:
        return None
    try:
        vendor = load_vendor(spec.provider, spec.vendor_row)
        return vendor.price_id if is_own_host(vendor, find_base_url(vendor, spec.url)) else None
    except InputError:
        return None
