"""A chat server whose models follow a script of steps, for tests of tasks."""

import json

from loopback import STREAM_END, STREAM_HEAD, chunk, loopback

_ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}, "note": {"type": "string"}}}
TOOLS = [{"name": name, "parameters": _ORDER} for name in ("find_order", "refund_order", "send_email")]
FIND, REFUND = (("find_order", {"order_id": "K-1042"}), ("refund_order", {"order_id": "K-1042"}))
ANSWER = "It was lost, so I made a refund."
SCRIPTS = {
    "singly": [[FIND], [REFUND], ANSWER],
    "together": [[FIND, REFUND], ANSWER],
    "recovers": [[("find_order", {"order_id": "1042"})], [FIND], [REFUND], ANSWER],
    "gives-up": [[("find_order", {"order_id": "1042"})], "I found nothing, so no refund."],
    "twice": [[FIND], [REFUND], [REFUND], ANSWER],
    "rechecks": [[FIND], [REFUND], [FIND], ANSWER],
    "forgets": [[FIND], ANSWER],
    "overdoes": [[FIND], [REFUND, ("send_email", {})], ANSWER],
    "loops": [[FIND]] * 99,
    "breaks": [[FIND], 400],
    "hangs": [[FIND], None],
    "busy": [[FIND], [REFUND], ANSWER],
}


def agent_server(first_token_s=0.0):
    """A step is a list of calls, an answer, an HTTP status, or None for silence."""
    refused = set()

    def respond(request, peer):
        if request.method == "GET":
            return peer.reply({"data": []})
        model, roles = request.body["model"], [each["role"] for each in request.body["messages"]]
        number = roles[len(roles) - roles[::-1].index("user") :].count("assistant")
        step = SCRIPTS[model][number]
        if model == "busy" and number == 1 and not refused:
            refused.add(model)
            return peer.reply({"error": {"message": "Slow down."}}, 429, {"retry-after": "0.2"})
        if not isinstance(step, str | list):
            return peer.reply({"error": {"message": "out of order"}}, step) if step else peer.pause()
        peer.pause(first_token_s)
        calls = [
            {"index": n, "id": f"id{number}{n}", "function": {"name": name, "arguments": json.dumps(given)}}
            for n, (name, given) in enumerate(step if isinstance(step, list) else ())
        ]
        events = [
            {"choices": [{"index": 0, "delta": {"tool_calls": calls} if calls else {"content": step}}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]},
            {"choices": [], "usage": {"prompt_tokens": 100 * (number + 1), "completion_tokens": 10}},
        ]
        stream = "".join(f"data: {line}\n\n" for line in [*map(json.dumps, events), "[DONE]"])
        return peer.write(STREAM_HEAD + chunk(stream.encode()) + STREAM_END)

    return loopback(respond)


def logged_task(order="K-1042", opening=()):
    """A recorded conversation in which the assistant found an order and refunded it."""
    messages = [*opening, {"role": "user", "content": f"Where is {order}? Refund it if it is lost."}]
    for name, result in (("find_order", '{"status": "lost"}'), ("refund_order", "Refunded.")):
        function = {"name": name, "arguments": json.dumps({"order_id": order, "note": "in its own words"})}
        call_id = f"{name}-{order}"
        messages.append({"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return [*messages, {"role": "assistant", "content": "It was lost, and is refunded."}]
