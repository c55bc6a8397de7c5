"""A chat server whose answers come from a function, for tests of what is asked and how it is graded."""

import json
from contextlib import AbstractContextManager

from loopback import STREAM_END, STREAM_HEAD, Loopback, Peer, Received, chunk, loopback


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call_9", "type": "function", "function": function}]}


def quiz_server(answer, usage=lambda body: {}, delays=None) -> AbstractContextManager[Loopback]:
    """`answer(model, last message)` gives text, a `call`, or an HTTP status. `delays` is by model."""

    def respond(request: Received, peer: Peer):
        if request.method == "GET":
            return peer.reply({"data": []})
        body = request.body
        said = answer(body["model"], body["messages"][-1]["content"])
        if isinstance(said, int):
            return peer.reply({"error": {"message": "out of order"}}, said)
        peer.pause((delays or {}).get(body["model"], 0))
        events = [
            {"choices": [{"index": 0, "delta": {"content": said} if isinstance(said, str) else said}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
            {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 10} | usage(body)},
        ]
        stream = "".join(f"data: {line}\n\n" for line in [*map(json.dumps, events), "[DONE]"])
        return peer.write(STREAM_HEAD + chunk(stream.encode()) + STREAM_END)

    return loopback(respond)
