"""A chat server, on a thread of the test's process, that plays a model's name as a ReplyScript.

Each of `server.requests` has `headers`, `body`, `received_at`, `response_id` and its chunks' `sent_at`.
"""

import time
from collections import defaultdict
from contextlib import AbstractContextManager
from itertools import count

from loopback import Loopback, Peer, Received, loopback
from reply_script import BUSY_BODY, BUSY_HEADERS, ReplyScript

MODELS = ["ttft100", "ttft300"]


def paced_server() -> AbstractContextManager[Loopback]:
    visits, replies = defaultdict(lambda: count(1)), count(1)

    def answer(request: Received, peer: Peer):
        if request.method == "GET":
            return peer.reply({"data": [{"id": model} for model in MODELS]})
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return peer.reply({"error": {"message": "no such route"}}, 404)
        script = ReplyScript(request.body, response_id := f"chatcmpl-{next(replies)}")
        if next(visits[request.body["model"]]) <= script.refusals:
            return peer.reply(BUSY_BODY, 429, BUSY_HEADERS)
        request.response_id = response_id
        _perform(script, request, peer)

    return loopback(answer)


def _perform(script: ReplyScript, request: Received, peer: Peer):
    peer.write(script.opening)
    for position, chunk in enumerate(script.chunks):
        due = request.received_at + script.first_s + position * script.gap_s
        if not peer.pause(max(0, due - time.perf_counter())):
            return peer.hang_up()
        request.sent_at.append(time.perf_counter())
        peer.write(chunk)
    if script.stalls:
        peer.pause()
    return peer.write(script.ending) if script.ending else peer.hang_up()
