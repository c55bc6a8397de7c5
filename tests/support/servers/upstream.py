"""A fake provider for served remote lanes. It echoes the last message, unless that is a keyword in _chat."""

from loopback import STREAM_END, STREAM_HEAD, Peer, Received, chunk
from replies import chat_delta, sse

USAGE = {"prompt_tokens": 7, "completion_tokens": 2}


def answer(request: Received, peer: Peer):
    route = request.path.removeprefix("/v1")
    if route == "/chat/completions":
        _chat(request, peer)
    elif route == "/completions":
        _stream(peer, {"choices": [{"text": " and so on", "finish_reason": "length"}], "usage": USAGE})
    elif route == "/embeddings":
        rows = [{"index": n, "embedding": [n, 0.5, 0.25]} for n in range(len(request.body["input"]))]
        peer.reply({"data": rows, "usage": {"prompt_tokens": 4}})
    elif route == "/messages":
        _stream(
            peer,
            {"type": "message_start", "message": {"id": "msg_1", "usage": {"input_tokens": 9}}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Bonjour"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}},
            {"type": "message_stop"},
        )
    else:
        peer.reply({"error": {"message": "no such route"}}, 404)


def _stream(peer: Peer, *messages):
    peer.write(STREAM_HEAD + chunk(sse(*messages)) + STREAM_END)


def _chat(request: Received, peer: Peer):
    ending = (chat_delta("stop"), {"choices": [], "usage": USAGE}, "[DONE]")
    match request.body["messages"][-1]["content"]:
        case "hold":
            peer.write(STREAM_HEAD + chunk(sse(chat_delta(content="Holding"))))
            peer.rfile.read(1)  # It returns when the lane hangs up.
            request.response_id = "hung up"
            peer.hang_up()
        case "break":
            _stream(peer, chat_delta(content="Half"), {"error": {"message": "the engine caught fire"}})
        case "busy":
            peer.reply({"error": {"message": "slow down"}}, 429, {"retry-after-ms": 1})
        case "leak":
            peer.reply({"error": {"message": f"Wrong key: {request.headers['authorization']}"}}, 401)
        case "uncounted":
            _stream(peer, chat_delta(content="Some words"), chat_delta("stop"), "[DONE]")
        case "call twice":
            calls = [{"index": n, "id": name, "function": {"name": name}} for n, name in enumerate("fg")]
            _stream(peer, chat_delta(reasoning_content="Hm."), chat_delta(tool_calls=calls), *ending)
        case "think aloud":
            _stream(peer, *(chat_delta(content=text) for text in ("Hm.</th", "ink>", "Blue.")), *ending)
        case "stop early":
            _stream(peer, chat_delta("stop", reasoning="Hm."), chat_delta(content="Blue."), *ending)
        case "offend":
            _stream(peer, chat_delta("stop", content="Well"), chat_delta("content_filter"), *ending)
        case told:
            _stream(peer, chat_delta(content="You said: "), chat_delta(content=str(told)), *ending)
