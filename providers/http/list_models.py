"""Asks a provider which models it has."""

from ...common.errors import InputError, did_you_mean
from ..errors import as_lane_error
from ..spec import LaneEntry, LaneSpec
from ..vendors.lookup import BUILT_IN, VendorRows, find_row, provider_names
from ..vendors.urls import check_url
from .client import ProviderClient


async def list_models(provider: str, vendor_rows: VendorRows, url: str | None = None) -> list[str]:
    names = provider_names(vendor_rows)
    with as_lane_error():
        name = names.get(provider.lower())
        if name is None or name in BUILT_IN:
            raise InputError(f"{provider!r} is not a hosted provider.{did_you_mean(provider, names)}")
        if url:
            check_url(url, "The URL")
    row = find_row(name, vendor_rows)
    return await list_lane_models(
        LaneSpec(entry=LaneEntry(name), name=name, provider=name, model="", url=url, vendor_row=row)
    )


async def list_lane_models(spec: LaneSpec) -> list[str]:
    """Lists the models at a lane's address, using the lane's own key and headers."""
    with as_lane_error():
        client = ProviderClient(spec, reuse=False)
    try:
        return await client.models()
    finally:
        await client.transport.close()
