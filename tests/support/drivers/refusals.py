"""Drives a lane that adapts against a server that refuses."""

from conversations import chat
from loopback import loopback
from replies import chat_delta, one_round, sse

from streamrace.providers.lane import Conditions
from streamrace.providers.request import Request, Settings
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry, LaneOptions
from streamrace.race.engine.lane_pool import open_remote_lane

ANSWER = sse(chat_delta(content="Blue."), chat_delta("stop"))


def error(message, param=None):
    return {"error": {"message": message, "type": "invalid_request_error", "param": param}}


def opened(lane, adapt=True, retries=0, warm=False, **options):
    (spec,) = resolve_lanes([LaneEntry(lane, LaneOptions(**options))], {})
    return open_remote_lane(spec, Conditions(retries=retries, timeout=10), warm=warm, adapt=adapt)


def asking(**settings):
    return Request(chat("Hi"), Settings(**settings))


def in_turn(*refusals, status=400):
    """Gives each refusal once, and then answers."""
    left = list(refusals)

    def answer(request, peer):
        if request.method == "POST" and left:
            refusal = left.pop(0)
            return peer.reply(error(refusal) if isinstance(refusal, str) else refusal, status)
        peer.reply(ANSWER)

    return answer


async def exchange(answer, *requests, lane="openai:m", **options):
    """The replies to each request in turn, and every body that the server got."""
    with loopback(answer) as server:
        one = opened(f"{lane}@{server.url}", **options)
        replies = [await one_round(one, request) for request in requests]
        await one.close()
    return replies, [request.body for request in server.requests]
