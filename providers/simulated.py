"""Simulated lanes: canned text with synthetic timing, behind the same interface as a real lane."""

import asyncio
import json
import random
import re
from collections.abc import Callable
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple

from .errors import lane_error
from .events import (
    Attempt,
    End,
    EndReason,
    LaneEvent,
    Ready,
    Reasoning,
    Responded,
    Retrying,
    Sent,
    Text,
    ToolCall,
    Usage,
)
from .lane import Emit, Launch, now
from .request import Request
from .simulated_agent import Habits, Step, next_step
from .spec import LaneSpec

THOUGHT = (
    "No model is behind this lane, so there is nothing to work out. The pause is the point: a reasoning "
    "model sends its first token early and its first word of answer late, and a fair race shows both."
)
ANSWER = """\
This is a **simulated** answer: no model wrote it, and its pace is made up. This lane {manner}.

Three numbers decide how fast a model *feels*:

1. **First token** is the silence before anything appears. A chat lives or dies by it.
2. **Speed** is how quickly the rest follows. Past about 20 tokens a second, nobody reads that fast.
3. **Total time** is what counts when a program, not a person, is waiting.

A steady stream also feels faster than one that comes in bursts, even when both end together.

To race real models, name them:

```sh
streamrace LANE LANE -p "Your prompt"
```

One round is an anecdote, so run a few before you trust a lead."""

# A simulated token is up to six letters, or one other character, plus any leading whitespace.
_TOKEN = re.compile(r"\s*(?:\w{1,6}|\S)")
_Part = tuple[Callable[..., LaneEvent], list[str]]
"""What makes the events of one part of a reply, and its tokens."""


class Profile(NamedTuple):
    manner: str
    first_token_s: float
    tokens_per_s: float
    tokens_per_chunk: int = 1
    thinks: bool = False
    fails_after_tokens: int | None = None
    slots: int = 32
    """Concurrent replies. Further requests queue, as on a real server, so a load test can saturate it."""
    habits: Habits = Habits()


PROFILES = {
    "fast": Profile(
        "starts at once and never lets up",
        first_token_s=0.18,
        tokens_per_s=120,
        slots=16,
        habits=Habits(in_parallel=True),
    ),
    "slow": Profile(
        "is late to start and takes its time",
        first_token_s=0.9,
        tokens_per_s=38,
        habits=Habits(double_checks=True),
    ),
    "bursty": Profile(
        "sends its words in big lumps",
        first_token_s=0.45,
        tokens_per_s=70,
        tokens_per_chunk=24,
        habits=Habits(slips=0.15),
    ),
    "thinking": Profile("thinks first and answers after", first_token_s=0.35, tokens_per_s=62, thinks=True),
    "failing": Profile("is about to break down", first_token_s=0.3, tokens_per_s=55, fails_after_tokens=48),
}
_RETRY_WAIT_S = 0.5


class SimulatedLane:
    def __init__(self, spec: LaneSpec) -> None:
        self._profile = PROFILES[spec.model]
        self._random = random.Random()
        self._slots = asyncio.Semaphore(self._profile.slots)

    async def load(self, emit: Emit) -> None:
        pass

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        honoured = ("max_tokens", "system", "ignore_eos", "tools")
        dropped = tuple(name for name in request.settings.given() if name not in honoured)
        dropped += tuple(name for name in request.extras() if name in ("token_ids", "echo"))
        messages = request.messages
        texts = [request.settings.system or "", str(request.raw or ""), *(each.text for each in messages)]
        texts += [f"{call.name} {call.arguments}" for each in messages for call in each.calls]
        # Counted now, because a long conversation would hold up the other lanes' clocks.
        input_tokens = len(_TOKEN.findall(" ".join(" ".join(texts).split())))
        shown = None if request.continues_task else {"prompt": messages[-1].text, "simulated": True}
        emit(now(), Ready(request=shown, dropped=dropped))
        return partial(self._answer, request, input_tokens, emit)

    async def close(self) -> None:
        pass

    async def _answer(self, request: Request, input_tokens: int, emit: Emit) -> None:
        profile = self._profile
        if profile.fails_after_tokens:
            await self._send(emit, http_status=429)
            emit(now(), Retrying("simulated rate limit", _RETRY_WAIT_S))
            await asyncio.sleep(_RETRY_WAIT_S)
        await self._send(emit, http_status=200)
        async with self._slots:
            await self._stream(request, input_tokens, emit)

    async def _stream(self, request: Request, input_tokens: int, emit: Emit) -> None:
        profile = self._profile
        step = next_step(request, profile.habits) if request.settings.tools else None
        parts, reason = (
            self._step(step) if step and (step.calls or request.in_task) else self._canned(request)
        )
        left = request.max_tokens
        due = now() + profile.first_token_s * self._random.uniform(0.8, 1.2)
        pace = profile.tokens_per_s * self._random.uniform(0.93, 1.07)
        for kind, whole in parts:
            tokens = whole[:left][: profile.fails_after_tokens]
            left -= len(tokens)
            for start in range(0, len(tokens), profile.tokens_per_chunk):
                chunk = tokens[start : start + profile.tokens_per_chunk]
                await asyncio.sleep(due - now())
                emit(now(), kind("".join(chunk), tokens=len(chunk)))
                due += sum(self._random.uniform(0.4, 1.6) for _ in chunk) / pace
        if profile.fails_after_tokens:
            advice = "This lane always fails, to show what a failure looks like."
            raise lane_error("Simulated fault: the server was overloaded.", advice)
        written = request.max_tokens - left
        emit(now(), End("length" if written < sum(len(whole) for _, whole in parts) else reason))
        emit(now(), Usage(input_tokens, written, min(written, len(parts[0][1]))))

    def _canned(self, request: Request) -> tuple[list[_Part], EndReason]:
        thought = _TOKEN.findall(THOUGHT) if self._profile.thinks else []
        answer = _TOKEN.findall(ANSWER.format(manner=self._profile.manner))
        if request.settings.ignore_eos:
            again = cycle(["\n\n" + answer[0], *answer[1:]])
            answer = list(islice(chain(answer, again), request.max_tokens + 1))
        return [(Reasoning, thought), (Text, answer)], "stop"

    def _step(self, step: Step) -> tuple[list[_Part], EndReason]:
        thought = _TOKEN.findall(step.thought) if self._profile.thinks else []
        parts: list[_Part] = [(Reasoning, thought), (Text, _TOKEN.findall(step.answer))]
        for index, (name, arguments) in enumerate(step.calls):
            written = _TOKEN.findall(json.dumps(arguments, ensure_ascii=False))
            parts += [(partial(ToolCall, index), [name]), (partial(ToolCall, index, ""), written)]
        return parts, "tool_call" if step.calls else "stop"

    async def _send(self, emit: Emit, http_status: int) -> None:
        emit(now(), Attempt())
        emit(now(), Sent())
        await asyncio.sleep(self._profile.first_token_s / 3)
        emit(now(), Responded(http_status))
