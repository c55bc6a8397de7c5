"""Which addresses go through a proxy. Only the loopback proxy is ever connected to."""

import os

import pytest
from paced_server import paced_server
from replies import race

from streamrace.providers.events import Note
from streamrace.providers.network.proxies import find_proxy


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        *(
            (host, "", False)
            for host in ("127.0.0.1:8000", "127.9.9.9", "localhost", "a.localhost", "[::1]:80")
        ),
        ("0.0.0.0:8000", "", False),
        ("10.1.2.3:8000", "a.test, 10.0.0.0/8", False),
        ("11.1.2.3", "10.0.0.0/8,::1,junk/", True),
        ("[fd00::5]:8000", "fd00::5", False),
        ("[fd00::5]", "[fd00::5]", False),
        ("[fd00::5]", "fd00::/8", False),
        ("api.a.test", ".a.test", False),
        ("a.test", "*", False),
        ("notlocalhost", "10.0.0.0/8", True),
    ],
)
def test_this_machine_and_the_networks_in_no_proxy_are_reached_directly(monkeypatch, host, no_proxy, proxied):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert find_proxy(f"http://{host}/v1") == ("http://proxy.test:3128" if proxied else None)


async def test_a_lane_that_is_timed_through_a_proxy_says_so_without_its_password(monkeypatch):
    with paced_server() as proxy, paced_server() as server:
        monkeypatch.setenv("http_proxy", f"http://me:secret@{proxy.host}")
        far, near = (
            await race("openai:ttft0-n1@http://a.test/v1"),
            await race(f"openai:ttft0-n1@{server.url}"),
        )
    assert [request.path for request in proxy.requests] == ["http://a.test/v1/chat/completions"]
    assert far.of(Note) == [Note(f"Its times include the proxy at {proxy.host}.")]
    assert (len(server.requests), near.of(Note)) == (1, [])
