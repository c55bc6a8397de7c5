"""Clients that do not read, providers that do not stop, and more connections than there are files."""

import resource
import select
import socket
import sys
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from commands import wait_for
from flood_server import endless
from loopback import loopback
from replies import chat_delta, sse
from serving import answer_to, said, serving

CHAT = "/v1/chat/completions"
PAGE = sse(chat_delta(content="word " * 200))


def asking(**fields):
    return {"model": "m", "messages": said("Go"), "stream": True, "max_tokens": 10**9} | fields


def blocks_sent_before_a_pause(provider, served):
    """A pause is told by the server's own turns, since by the clock a slow server would look paused."""
    request = wait_for(lambda: provider.requests)[0]
    connection = provider.connections[-1]
    seen = idle_turns = 0
    while idle_turns < 100:
        assert served.call("/health").status == 200
        _, has_room, _ = select.select([], [connection], [], 0)
        idle_turns = 0 if has_room or len(request.sent_at) > seen else idle_turns + 1
        # Only the sockets' buffers fill. Without back-pressure it would send 256 MB, in 3,900 blocks.
        seen = len(request.sent_at)
        assert seen < 1500
    return seen


def test_a_client_that_does_not_read_pauses_the_provider_until_it_does():
    with (
        loopback(endless(PAGE)) as provider,
        serving(f"openai:m@{provider.url}") as served,
        closing(served.send(CHAT, asking())) as client,
    ):
        paused_at = blocks_sent_before_a_pause(provider, served)
        response = client.getresponse()
        while len(provider.requests[0].sent_at) == paused_at:
            assert b"word" in response.read(65_536)


def test_a_client_that_never_reads_loses_the_lane():
    with loopback(endless(PAGE)) as provider, serving(f"openai:m@{provider.url}", "--timeout", 2) as served:
        client = served.send(CHAT, asking())
        wait_for(lambda: provider.connections and provider.connections[0].fileno() < 0)
        assert b'"code":"client_not_reading"' in answer_to(client).raw[-300:]


def test_a_runaway_ends_in_an_error():
    with loopback(endless(PAGE)) as provider, serving(f"openai:m@{provider.url}") as served:
        whole = served.call(CHAT, asking(max_tokens=10, stream=False))
        assert (whole.status, whole.body["error"]["code"]) == (502, "runaway_reply")
        streamed = served.call(CHAT, asking(max_tokens=None)).raw
        assert b"runaway_reply" in streamed[-300:]
        assert b"[DONE]" not in streamed


@pytest.mark.skipif(sys.platform != "linux", reason="It lowers another process's limit.")
def test_running_out_of_files_is_one_line_and_passes():
    with serving("fake:fast") as served:
        resource.prlimit(served.process.pid, resource.RLIMIT_NOFILE, (30, 30))
        address = "127.0.0.1", urlsplit(served.url).port
        with ExitStack() as clients:
            for _ in range(60):
                clients.enter_context(socket.create_connection(address))
            wait_for(lambda: "open files" in served.log)
        assert served.call("/health").status == 200
        assert served.log.count("too many open files") == 1
