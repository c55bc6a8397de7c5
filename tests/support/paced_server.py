"""An OpenAI-chat server whose behaviour is spelled out in the model's name: `ttft300-n20-per4`.

Timing     ttft (ms, 100), jitter (ms added at random), gap (ms, 10)
Amount     n (answer chunks, 50), think (reasoning chunks), per (tokens a chunk, 1), big (a 1 MB first chunk)
Faults     cut, stall, err (each after so many chunks), busy (so many 429s, each asking for 300 ms)
Oddities   nousage, crlf, ping, hostile

Other words do nothing. Every token is the text of `TOKEN`, and every prompt counts as `PROMPT_TOKENS`.
Each of `server.requests` has `headers`, `body`, `received_at`, `response_id` and its chunks' `sent_at`.
"""

import json
import random
import re
import time
from collections import defaultdict
from contextlib import AbstractContextManager
from itertools import count

from loopback import STREAM_END, STREAM_HEAD, Loopback, Peer, Received, chunk, loopback

TOKEN = " lap"
PROMPT_TOKENS = 12
BIG_TOKENS = 250_000
ERROR_MESSAGE = "the engine caught fire"
HOSTILE_TEXT = "@SUM(A1) [/etc/passwd] [blink]on \x1b[31m\x1b]2;title\x07 <img src=x onerror=go()> | 競走 🏁 "
MODELS = ["ttft100", "ttft300"]


def paced_server() -> AbstractContextManager[Loopback]:
    visits, replies = defaultdict(lambda: count(1)), count(1)

    def answer(request: Received, peer: Peer):
        if request.method == "GET":
            return peer.reply({"data": [{"id": model} for model in MODELS]})
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return peer.reply({"error": {"message": "no such route"}}, 404)
        model = request.body["model"]
        words = {word: int(n or 1) for word, n in re.findall(r"(?:^|-)([a-z]+)(\d*)(?=-|$)", model)}
        if next(visits[model]) <= words.get("busy", 0):
            return peer.reply({"error": {"message": "slow down"}}, 429, {"retry-after-ms": 300})
        request.response_id = f"chatcmpl-{next(replies)}"
        _perform(words, request, peer)

    return loopback(answer)


def _perform(words: dict[str, int], request: Received, peer: Peer):
    blank_line = "\r\n" * 2 if "crlf" in words else "\n" * 2

    def block(line):
        return chunk(f"{line}{blank_line}".encode())

    def data(**fields):
        return block(f"data: {json.dumps({'id': request.response_id, **fields}, ensure_ascii=False)}")

    def delta(finish_reason=None, **fields):
        return data(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    thoughts = words.get("think", 0)
    sizes = [words.get("per", 1)] * (thoughts + words.get("n", 50))
    if "big" in words:
        sizes[0] = BIG_TOKENS
    due = request.received_at + (words.get("ttft", 100) + random.random() * words.get("jitter", 0)) / 1000

    peer.write(STREAM_HEAD + delta(role="assistant", content=""))
    for position, size in enumerate(sizes):
        if words.get("err") == position:
            return peer.write(data(error={"message": ERROR_MESSAGE, "type": "server_error"}) + STREAM_END)
        if words.get("stall") == position:
            peer.pause()
        if position in (words.get("cut"), words.get("stall")):
            return peer.hang_up()
        if "ping" in words:
            peer.write(block(": still here"))
        text = HOSTILE_TEXT if "hostile" in words else TOKEN * size
        ready = delta(reasoning_content=text) if position < thoughts else delta(content=text)
        if not peer.pause(max(0, due - time.perf_counter())):
            return peer.hang_up()
        request.sent_at.append(time.perf_counter())
        peer.write(ready)
        due += words.get("gap", 10) / 1000

    ending = delta("stop")
    if request.body.get("stream_options", {}).get("include_usage") and "nousage" not in words:
        counts = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": sum(sizes)}
        details = {"completion_tokens_details": {"reasoning_tokens": sum(sizes[:thoughts])}}
        ending += data(choices=[], usage=counts | details | {"total_tokens": sum(counts.values())})
    peer.write(ending + block("data: [DONE]") + STREAM_END)
