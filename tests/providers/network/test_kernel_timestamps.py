import socket
import sys
import threading
import time

import pytest
from commands import wait_for
from loopback import STREAM_END, STREAM_HEAD, chunk, loopback
from replies import chat_delta, open_lane, sse

from streamrace.providers.events import Responded, Text
from streamrace.providers.lane import now
from streamrace.providers.network import kernel_timestamps
from streamrace.providers.network.kernel_timestamps import StampedSocket, open_socket
from streamrace.providers.request import Request, asking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux stamps packets")


@pytest.fixture
def pair(monkeypatch):
    # However long a busy machine holds a read up, the clock has not been adjusted.
    monkeypatch.setattr(kernel_timestamps, "_OLDEST_S", 600)
    with (
        socket.create_server(("127.0.0.1", 0)) as door,
        open_socket((socket.AF_INET, socket.SOCK_STREAM, 0)) as ours,
    ):
        ours.connect(door.getsockname())
        with door.accept()[0] as theirs:

            def is_stamping():
                theirs.send(b"x")
                time.sleep(0.005)
                read_at = now()
                ours.recv(1)
                return ours.arrived_at < read_at

            # The kernel turns its stamping on a moment after the first socket asks.
            wait_for(is_stamping)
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


@pytest.mark.usefixtures("pair")
async def test_a_busy_loop_does_not_delay_a_lanes_first_token():
    is_busy, has_sent, has_read = (threading.Event() for _ in range(3))
    stamps, busy_until = [], []

    def answer(request, peer):
        if request.method != "POST":
            return peer.reply({})
        peer.write(STREAM_HEAD)
        is_busy.wait(60)
        peer.write(chunk(sse(chat_delta(content="One"))))
        has_sent.set()
        has_read.wait(60)
        peer.write(chunk(sse(chat_delta("stop", content=" two")) + b"data: [DONE]\n\n") + STREAM_END)

    def emit(at, event):
        if isinstance(event, Responded):
            is_busy.set()
            has_sent.wait(60)
            time.sleep(0.05)
            busy_until.append(now())
        elif isinstance(event, Text):
            stamps.append(at)
            has_read.set()

    with loopback(answer) as server:
        lane = open_lane(f"openai:m@{server.url}")
        await (await lane.prepare(Request(asking("Go")), emit))()
        await lane.close()
    assert stamps[0] < busy_until[0] < stamps[1]
