"""A chat server with a known number of slots, a known cost for each prompt token, and a known context."""

import json
import threading
from contextlib import AbstractContextManager

from loopback import STREAM_END, STREAM_HEAD, Loopback, Peer, Received, chunk, loopback
from reply_script import TOKEN


def slot_server(slots=1000, busy_s=0.0, **models) -> AbstractContextManager[Loopback]:
    """A request waits for a slot, sends its first token, and keeps the slot for `busy_s`.

    A model is (seconds before the first token, seconds more for each 1,000 words, the most words it reads).
    """
    free = threading.Semaphore(slots)

    def event(**fields):
        return chunk(f"data: {json.dumps(fields)}\n\n".encode())

    def respond(request: Received, peer: Peer):
        if request.method == "GET":
            return peer.reply({"data": []})
        first_s, per_1k_s, context = models.get(request.body["model"], (0, 0, None))
        words = min(len(request.body["messages"][-1]["content"].split()), context or 10**9)
        token = event(choices=[{"index": 0, "delta": {"content": TOKEN}}])
        with free:
            peer.pause(first_s + per_1k_s * words / 1000)
            peer.write(STREAM_HEAD + token)
            peer.pause(busy_s)
        end = event(
            choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}],
            usage={"prompt_tokens": words, "completion_tokens": 2},
        )
        return peer.write(token + end + chunk(b"data: [DONE]\n\n") + STREAM_END)

    return loopback(respond)
