"""A module and one row in the registry are all that a protocol needs."""

import subprocess
import sys

import pytest
from replies import race
from voice_server import voice_server

from streamrace.providers.protocols.base.http import WireProtocol
from streamrace.providers.protocols.base.realtime import RealtimeProtocol
from streamrace.providers.protocols.registry import REGISTRY, WEBSOCKET_APIS, apis_of, load_protocol
from streamrace.providers.vendors.table import PRESETS


@pytest.mark.parametrize(("family", "api"), REGISTRY)
def test_every_row_loads_a_protocol_of_its_transport(family, api):
    websocket = api in WEBSOCKET_APIS
    protocol = load_protocol(family, api)
    assert issubclass(protocol, RealtimeProtocol) if websocket else isinstance(protocol, WireProtocol)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_names_registered_apis(name):
    vendor = PRESETS[name]
    assert {vendor.default_api, *vendor.api_by_model} <= set(apis_of(vendor.protocol))


def test_resolving_lanes_imports_no_protocol():
    script = """
import sys
from streamrace.providers.resolve.lanes import LaneEntry, resolve_lanes
resolve_lanes([LaneEntry("gpt-5@http://127.0.0.1:9"), LaneEntry("gemini/live:m@ws://127.0.0.1:9")])
print(*(name for name in sys.modules if ".protocols." in name))
"""
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True, timeout=120)
    assert loaded.split() == ["streamrace.providers.protocols.registry"]


async def test_one_row_adds_an_http_family(monkeypatch, server):
    monkeypatch.setitem(REGISTRY, ("acme", "generate"), "openai_chat.CHAT")
    rows = {"acme": {"base_url": server.url, "protocol": "acme", "default_api": "generate"}}
    reply = await race("acme:ttft0-n1", rows=rows)
    assert reply.failure is None
    assert reply.text


async def test_one_row_adds_a_websocket_family(monkeypatch):
    monkeypatch.setitem(REGISTRY, ("acme", "realtime"), "openai_realtime.Realtime")
    rows = {"acme": {"base_url": "http://127.0.0.1:9", "protocol": "acme", "default_api": "realtime"}}
    async with voice_server() as server:
        reply = await race(f"acme:{server.lane('realtime').partition(':')[2]}", rows=rows)
    assert reply.failure is None
    assert reply.text
