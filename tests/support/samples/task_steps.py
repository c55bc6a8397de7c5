"""One step of a task as each vendor streams it: some thinking, a few words, and two calls."""

import json

from loopback import head
from msgspec.structs import replace
from replies import amazon_events, chat_delta, json_lines, one_round, open_lane, sse

from streamrace.providers.request import Message, Request, Settings, Tool, asking
from streamrace.providers.steps import reply_as_message

SIGNATURE, SEALED = "c2lnbmF0dXJl", "c2VhbGVkIHRob3VnaHQ="
LAP = Tool("lap", "Times a lap", {"type": "object", "properties": {"n": {"type": "integer"}}})
TASK = Request(asking("Time two laps."), Settings(system="Be brief.", tools=(LAP,)), in_task=True)
RESULT, ERROR = "61 s", "Error: no such lap."
CALLS = [("own_a", '{"n": 1}'), ("own_b", '{"n": 2}')]


def chat(*thoughts, content="On it.", **first_call):
    calls = [
        {"index": n, "id": id, "type": "function", "function": {"name": "lap", "arguments": arguments}}
        for n, (id, arguments) in enumerate(CALLS)
    ]
    deltas = [{"role": "assistant"}, *thoughts, {"content": content}]
    deltas += [{"tool_calls": [calls[0] | first_call]}, {"tool_calls": [calls[1]]}]
    chunks = [*(chat_delta(**delta) for delta in deltas), chat_delta("tool_calls")]
    about = {"id": "r", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    return sse(*(about | {"choices": [each["choices"][0] | {"index": 0}]} for each in chunks), "[DONE]")


def named_sse(*messages):
    return b"".join(f"event: {each['type']}\n".encode() + sse(each) for each in messages)


def anthropic(*blocks):
    usage = {"input_tokens": 9, "output_tokens": 9}
    events = [{"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}]
    for index, (block, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}
    return named_sse(*events, ending, {"type": "message_stop"})


def tool_use(id, arguments):
    block = {"type": "tool_use", "id": id, "name": "lap", "input": {}}
    return block, {"type": "input_json_delta", "partial_json": arguments}


def responses(items, closing=None):
    events = [{"type": "response.created", "response": {"id": "r", "output": []}}]
    for kind in ("added", "done"):
        about = {"type": f"response.output_item.{kind}"}
        events += [about | {"output_index": index, "item": item} for index, item in enumerate(items)]
    ending = {"type": "response.completed", "response": {"id": "r", "output": closing or items}}
    return named_sse(*events, ending)


def gemini(*parts):
    chunks = [{"content": {"role": "model", "parts": [part]}} for part in parts]
    chunks[-1]["finishReason"] = "STOP"
    return sse(*({"candidates": [chunk]} for chunk in chunks))


def bedrock(*thoughts):
    events = [("contentBlockDelta", {"contentBlockIndex": n, "delta": delta}) for n, delta in thoughts]
    for n, (id, arguments) in enumerate(CALLS, 3):
        start, delta = {"toolUse": {"toolUseId": id, "name": "lap"}}, {"toolUse": {"input": arguments}}
        events.append(("contentBlockStart", {"contentBlockIndex": n, "start": start}))
        events.append(("contentBlockDelta", {"contentBlockIndex": n, "delta": delta}))
    return amazon_events(*events, ("messageStop", {"stopReason": "tool_use"}), ("metadata", {}))


def cohere(kind, *pieces):
    events = [{"type": kind, "index": 0, "delta": {"message": piece}} for piece in pieces]
    for index, (id, arguments) in enumerate(CALLS):
        call = {"id": id, "type": "function", "function": {"name": "lap", "arguments": arguments}}
        events.append({"type": "tool-call-start", "index": index, "delta": {"message": {"tool_calls": call}}})
    return sse(*events, {"type": "message-end", "delta": {"finish_reason": "TOOL_CALL"}})


def detail(**fields):
    return {"reasoning_details": [{"type": "reasoning.text", "index": 0} | fields]}


ITEMS = [
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEALED},
    {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "phase": "commentary",
        "content": [{"type": "output_text", "text": "On it.", "annotations": [], "logprobs": []}],
    },
    *(
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": "lap", "arguments": a}
        for id, a in CALLS
    ),
]
PARTS = [
    {"text": "Two laps.", "thought": True},
    {"functionCall": {"name": "lap", "args": {"n": 1}, "id": "own_a"}, "thoughtSignature": SIGNATURE},
    {"functionCall": {"name": "lap", "args": {"n": 2}, "id": "own_b"}},
    {"text": "", "thoughtSignature": SEALED},
]
OLLAMA_CALLS = [{"function": {"name": "lap", "arguments": json.loads(arguments)}} for _, arguments in CALLS]
STEPS = {
    "deepseek:m": chat({"reasoning_content": "Two "}, {"reasoning_content": "laps."}),
    "moonshot:kimi-k2.6": chat({"reasoning_content": "Two "}, {"reasoning_content": "laps."}),
    "groq:m": chat({"reasoning": "Two "}, {"reasoning": "laps."}),
    "vllm:m": chat({"content": "<think>Two laps.</think>\n"}),
    "mistral:m": chat(
        *(
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": t}]}]}
            for t in ("Two ", "laps.")
        )
    ),
    "openai/chat:gemini-3-pro": chat(extra_content={"google": {"thought_signature": SIGNATURE}}),
    "openrouter:anthropic/claude-opus-5": chat(
        detail(text="Two ", signature=""),
        detail(text="laps."),
        detail(signature=SIGNATURE),
        detail(text="Both."),
        detail(signature=SIGNATURE),
        detail(type="reasoning.encrypted", data=SEALED),
        detail(type="reasoning.encrypted", data=SIGNATURE),
    ),
    "openai/responses:gpt-5.6": responses(ITEMS),
    "anthropic:claude-haiku-4-5": anthropic(
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": "Two "},
            {"type": "thinking_delta", "thinking": "laps."},
            {"type": "signature_delta", "signature": SIGNATURE},
        ),
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": "On it."}),
        tool_use(*CALLS[0]),
        ({"type": "redacted_thinking", "data": SEALED},),
        tool_use(*CALLS[1]),
    ),
    "gemini:gemini-3-pro": gemini(*PARTS),
    "vertex:gemini-3-pro": gemini(*PARTS),
    "bedrock:us.anthropic.claude-haiku-4-5": bedrock(
        (0, {"reasoningContent": {"text": "Two "}}),
        (0, {"reasoningContent": {"text": "laps."}}),
        (0, {"reasoningContent": {"signature": SIGNATURE}}),
        (1, {"reasoningContent": {"redactedContent": SEALED}}),
        (2, {"text": "On it."}),
    ),
    "cohere:plans": cohere("tool-plan-delta", {"tool_plan": "Two "}, {"tool_plan": "laps."}),
    "cohere:thinks": cohere("content-delta", *({"content": {"thinking": t}} for t in ("Two ", "laps."))),
    "ollama:m": json_lines(
        {"message": {"role": "assistant", "content": "", "thinking": "Two "}},
        {"message": {"role": "assistant", "content": "", "thinking": "laps."}},
        {"message": {"role": "assistant", "content": "On it.", "tool_calls": OLLAMA_CALLS}, "done": True},
    ),
}


def streaming(body):
    """A loopback server's handler that gives every request this reply."""

    def answer(request, peer):
        peer.write(head(200, {"content-type": "text/event-stream", "content-length": len(body)}) + body)

    return answer


def with_results(request, reply):
    """The next step's request. The first call works, and any other fails."""
    message = reply_as_message(reply.events)
    results = (
        Message("tool", ERROR if n else RESULT, call_id=call.id, name=call.name, is_error=bool(n))
        for n, call in enumerate(message.calls)
    )
    return replace(request, messages=(*request.messages, message, *results))


async def take_steps(lane, count=2, request=TASK, **conditions):
    opened, replies = open_lane(lane, adapt=True, **conditions), []
    try:
        for _ in range(count):
            replies.append(await one_round(opened, request))
            assert replies[-1].failure is None
            request = with_results(request, replies[-1])
    finally:
        await opened.close()
    return replies
