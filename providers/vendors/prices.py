"""Computes the cost of a reply, from the lane's own price or from the data bundled with genai-prices."""

from contextlib import suppress

from ...common.errors import InputError
from ..events import Usage
from ..spec import LaneSpec
from .lookup import BUILT_IN, load_vendor
from .urls import find_base_url, is_own_host, origin

# genai-prices has these tiers for only the newest Gemini models, but Google prices them so for all.
_GEMINI_TIERS = {"flex": 0.5, "priority": 1.8}


def cost_usd(spec: LaneSpec, usage: Usage, served_model: str | None = None) -> float | None:
    """The model that the reply names is priced first, since the lane's may be an alias or a deployment."""
    read = _given(usage.billed_input_tokens, usage.input_tokens)
    output = 0 if spec.api == "embeddings" else _given(usage.billed_output_tokens, usage.output_tokens)
    if read is None or output is None:
        return None
    cached = min(usage.cached_tokens or 0, read) if usage.billed_input_tokens is None else 0
    written = min(usage.cache_write_tokens or 0, read - cached)
    uncached = read - cached - written
    price, seconds = spec.entry.options.price, usage.session_seconds
    # A call's price says nothing of the model behind it, and a price in tokens nothing of its minutes.
    if seconds is not None and (price.per_minute is None if price else read + output):
        return None
    if price:
        rates = (price.input, price.cached, price.cache_write, price.output)
        parts = zip((uncached, cached, written, output), rates, strict=True)
        usd = sum(tokens * (price.input if rate is None else rate) for tokens, rate in parts) / 1e6
        return usd + (seconds or 0) / 60 * (price.per_minute or 0)
    if (listed := _listed_as(spec, read + output)) is None:
        return None
    price_id, asked_model = listed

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
        audio_seconds=seconds or usage.input_audio_seconds,
        input_audio_seconds=usage.input_audio_seconds,
        output_image_tokens=usage.output_image_tokens,
        web_searches=usage.web_searches,
    )
    # Anthropic calls its tier a speed.
    tier = {"service_tier": usage.service_tier, "speed": usage.service_tier} if usage.service_tier else None
    for model in filter(None, (served_model, asked_model)):
        with suppress(LookupError, ValueError):
            found = genai_prices.calc_price(billed, model, provider_id=price_id, price_context=tier)
            has_tiers = any("service_tier" in each.when for each in found.model.price_variants or ())
            tiers = _GEMINI_TIERS if found.model.id.startswith("gemini") and not has_tiers else {}
            surcharge = tiers.get(usage.service_tier or "", 1) - 1
            return float(found.total_price) + surcharge * float(found.input_price + found.output_price)
    return None


def _given(count: int | None, otherwise: int | None) -> int | None:
    return otherwise if count is None else count


def _listed_as(spec: LaneSpec, tokens: int) -> tuple[str, str] | None:
    """The vendor's ID in genai-prices, and the model. None at other addresses, where they do not apply."""
    if spec.provider in BUILT_IN:
        return None
    try:
        vendor = load_vendor(spec.provider, spec.vendor_row)
        url = find_base_url(vendor, spec.url)
    except InputError:
        return None
    if not (vendor.price_id and is_own_host(vendor, url)):
        return None
    return vendor.price_id_by_host.get(origin(url)[1], vendor.price_id), vendor.model_for(spec.model, tokens)
