"""An OpenAI-chat reply whose behaviour is spelled out in the model's name: `ttft300-n20-per4`.

Timing     ttft (ms, 100), jitter (ms added at random), gap (ms, 10)
Amount     n (answer chunks, 50), think (reasoning chunks), per (tokens per chunk, 1), big (1 MB first chunk)
Faults     cut, stall, err (each after N chunks), busy (N 429s, each asking for 300 ms)
Oddities   nousage, crlf, ping, hostile

Other words do nothing. The tests' paced server and the benchmarks' both play it.
"""

import json
import random
import re

from loopback import STREAM_END, STREAM_HEAD, chunk

TOKEN = " lap"
PROMPT_TOKENS = 12
BIG_TOKENS = 250_000
ERROR_MESSAGE = "engine overloaded"
HOSTILE_TEXT = "@SUM(A1) [/etc/passwd] [blink]on \x1b[31m\x1b]2;title\x07 <img src=x onerror=go()> | 競走 🏁 "
BUSY_BODY, BUSY_HEADERS = {"error": {"message": "slow down"}}, {"retry-after-ms": 300}


class ReplyScript:
    """A scripted reply. It is encoded in advance, so that the server is never the bottleneck."""

    def __init__(self, body: dict, response_id: str):
        self._about = {"id": response_id, "object": "chat.completion.chunk", "model": body["model"]}
        found = re.findall(r"(?:^|-)([a-z]+)(\d*)(?=-|$)", body["model"])
        words = self._words = {word: int(n or 1) for word, n in found}
        self.refusals, self.stalls = words.get("busy", 0), "stall" in words
        self.first_s = (words.get("ttft", 100) + random.random() * words.get("jitter", 0)) / 1000
        self.gap_s = words.get("gap", 10) / 1000
        self.opening = STREAM_HEAD + self._delta(role="assistant", content="")

        thoughts = words.get("think", 0)
        sizes = [words.get("per", 1)] * (thoughts + words.get("n", 50))
        if "big" in words:
            sizes[0] = BIG_TOKENS
        kinds = [("reasoning_content" if n < thoughts else "content", size) for n, size in enumerate(sizes)]
        encoded = {
            (field, size): self._delta(**{field: HOSTILE_TEXT if "hostile" in words else TOKEN * size})
            for field, size in set(kinds)
        }
        fault = next((name for name in ("err", "stall", "cut") if name in words), None)
        self.chunks = [encoded[kind] for kind in kinds][: words.get(fault)]

        self.ending = None
        """The last bytes to send, or None if the server should disconnect instead."""
        if fault == "err":
            self.ending = self._data(error={"message": ERROR_MESSAGE, "type": "server_error"}) + STREAM_END
        elif not fault:
            counted = (body.get("stream_options") or {}).get("include_usage") and "nousage" not in words
            usage = self._usage(sum(sizes), sum(sizes[:thoughts])) if counted else b""
            self.ending = self._delta("stop") + usage + self._block("data: [DONE]") + STREAM_END

    def _block(self, line):
        text = f"{line}\n\n"
        if "ping" in self._words:
            text += ": still here\n\n"
        return chunk((text.replace("\n", "\r\n") if "crlf" in self._words else text).encode())

    def _data(self, **fields):
        return self._block(f"data: {json.dumps(self._about | fields, ensure_ascii=False)}")

    def _delta(self, finish_reason=None, **fields):
        return self._data(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    def _usage(self, written, thought):
        counts = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": written}
        details = {"completion_tokens_details": {"reasoning_tokens": thought}}
        return self._data(choices=[], usage=counts | details | {"total_tokens": sum(counts.values())})
