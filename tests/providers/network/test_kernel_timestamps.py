import socket
import sys
import time

import pytest
from replies import open_lane

from streamrace.providers.events import Responded, Text
from streamrace.providers.lane import now
from streamrace.providers.network.kernel_timestamps import StampedSocket, open_socket
from streamrace.providers.request import Request, asking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux stamps packets")


@pytest.fixture
def pair():
    with (
        socket.create_server(("127.0.0.1", 0)) as door,
        open_socket((socket.AF_INET, socket.SOCK_STREAM, 0)) as ours,
    ):
        ours.connect(door.getsockname())
        with door.accept()[0] as theirs:
            # The kernel turns its stamping on a moment after the first socket asks.
            time.sleep(0.1)
            yield ours, theirs


@pytest.mark.parametrize(
    "read", [lambda s: s.recv(9), lambda s: s.recv_into(bytearray(9))], ids=["plain", "tls"]
)
def test_a_late_read_has_the_time_of_arrival(pair, read):
    ours, theirs = pair
    before = now()
    theirs.send(b"x")
    time.sleep(0.05)
    busy_until = now()
    assert read(ours) in (b"x", 1)
    assert before - 0.001 < ours.arrived_at < busy_until


@pytest.mark.parametrize("doubt", ["packets out of order", "clock set forward", "clock set back"])
def test_an_unreliable_timestamp_falls_back_to_the_read_time(pair, monkeypatch, doubt):
    ours, theirs = pair
    theirs.send(b"x")
    time.sleep(0.05)
    if doubt == "packets out of order":
        monkeypatch.setattr(StampedSocket, "getsockopt", lambda *_: bytes(224) + b"\1\0\0\0")
    else:
        wall = time.time() + (3600 if "forward" in doubt else -3600)
        monkeypatch.setattr(time, "time", lambda: wall)
    busy_until = now()
    ours.recv(9)
    assert busy_until <= ours.arrived_at <= now()


async def test_a_busy_loop_does_not_delay_a_lanes_first_token(server):
    lane, stamps, busy_until = open_lane(f"openai:ttft100-n2-gap900@{server.url}"), [], []

    def emit(at, event):
        if isinstance(event, Responded):
            while not server.requests[-1].sent_at:
                time.sleep(0.01)
            time.sleep(0.2)
            busy_until.append(now())
        elif isinstance(event, Text):
            stamps.append(at)

    await (await lane.prepare(Request(asking("Go")), emit))()
    await lane.close()
    assert stamps[0] < busy_until[0] < stamps[1]
