"""Which lanes run on the same hardware, and so slow each other down."""

import ipaddress
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from ..spec import THIS_MACHINE, LaneSpec

_PRIVATE_ENDINGS = (".local", ".lan", ".internal", ".home.arpa")


def machine_of(url: str, is_self_hosted: bool) -> str | None:
    """None for a public name, behind which there may be any number of machines."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        if host.rpartition(".")[2] == "localhost":
            return THIS_MACHINE
        return host if is_self_hosted or "." not in host or host.endswith(_PRIVATE_ENDINGS) else None
    return THIS_MACHINE if address.is_loopback or address.is_unspecified else host


def shared_hardware(lanes: Sequence[LaneSpec], devices: Sequence[str | None]) -> list[str | None]:
    """For each lane, the device or machine that it shares with another, if any.

    `devices` are those of the local models. A server on this machine may be using any of them.
    """
    has_server = any(lane.machine == THIS_MACHINE for lane in lanes)
    places = [
        THIS_MACHINE if device and has_server else device or lane.machine
        for lane, device in zip(lanes, devices, strict=True)
    ]
    users = Counter(places)
    return [place if users[place] > 1 else None for place in places]


def shared_under_load(lanes: Sequence[LaneSpec]) -> list[str | None]:
    """The same for a load test, which does not know its local models' devices before it sends."""
    return shared_hardware(lanes, [THIS_MACHINE if lane.local else None for lane in lanes])
