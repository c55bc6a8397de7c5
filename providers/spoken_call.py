"""Interrupts a voice lane's replies, and sees whether it yields.

Lanes begin to speak at different moments, so each is interrupted at its own, whatever round the race is in.
That turn's events wait for its round, and then come at their true pace, all later by the same time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from .audio.pcm import LEVEL_S
from .audio.playout import YIELD_WITHIN_S, Speech
from .conversation import FILLER
from .events import Audio, End, Hushed, LaneEvent, Note, Overlap, Ready, Spoke, Text, ToolCall, Yielded
from .lane import Emit, Lane, Launch, now
from .request import BargeIn, CallTurn, Message, Request

NOT_INTERRUPTED = (
    "When the caller was to cut in, no reply of its could be heard, so that was an ordinary turn."
)
_LOOK_EVERY_S, _DRAW_EVERY_S = 0.02, 0.1
# A reply with less than this left to say gives the lane no chance to yield.
_FAIR_CHANCE_S = 1.0
_BETWEEN_WORDS_S = 0.15


class _Turn:
    """Passes a turn's events on, and plays its reply."""

    def __init__(self, request: Request, call: CallTurn, emit: Emit, over: "_Turn | None" = None) -> None:
        self.call, self._emit = call, emit
        self.request = replace(request, call=replace(call, over=over and over.speech))
        self.over = over
        """The turn whose reply this one cuts into."""
        self.speech, self.text = Speech(), ""
        self.began_at = self.spoken_until = now()
        self.hushed_at: float | None = None
        self.end: End | None = None
        self.has_calls = self.is_cut_into = self.is_done = self._is_settled = False
        self._levels_drawn, self._is_paced = 0, False

    def emit(self, at: float, event: LaneEvent) -> None:
        match event:
            case Audio() if not event.filler and (self.over or not self.call.is_last):
                self.settle(at)
                self.speech.add(at, event.pcm, event.rate)
            case Text():
                self.text += event.text
            case ToolCall():
                self.has_calls = True
            case Spoke():
                self.began_at, self.spoken_until, self._is_paced = at, at + event.seconds, event.paced
                into_s = self.over and at - (self.over.speech.first_at or at)
                event = replace(event, into_s=into_s, backchannel=self.call.backchannel)
            case Hushed():
                self.hushed_at = at
                self.settle(at)
            case End():
                # The caller has moved on, so a task does not.
                event = self.end = End("interrupted") if self.is_cut_into and self.has_calls else event
        self._emit(at, event)

    async def run(self, launch: Launch) -> None:
        watching = self.over and asyncio.create_task(self._watch(self.over))
        try:
            await launch()
            self.settle(now())
        finally:
            self.is_done = True
            if watching:
                watching.cancel()
        if (self._is_paced or self.request.continues_task) and not (
            self.call.is_last or self.call.barge_ins or self.has_calls
        ):
            # The caller hears the reply out, or an ordinary turn would cut into it.
            earlier_ends_at = self.over.speech.ends_at if self.over and self.hushed_at is None else 0
            await asyncio.sleep(max(self.speech.ends_at, earlier_ends_at) - now())

    @property
    def was_cut(self) -> bool:
        return self.end == End("interrupted")

    @property
    def is_whole(self) -> bool:
        """No more of its audio will come."""
        return self.is_done or self.end is not None

    async def _watch(self, playing: "_Turn") -> None:
        while not self._is_settled:
            await asyncio.sleep(_DRAW_EVERY_S)
            if playing.is_whole and playing.speech.ends_at <= now():
                self.settle(now())
            elif not self._is_settled:
                self._draw(playing.speech, now())

    def _draw(self, speech: Speech, until: float) -> None:
        steps, levels = range(self._levels_drawn, int((until - self.began_at) / LEVEL_S)), speech.levels()
        positions = (int(speech.position_at(self.began_at + step * LEVEL_S) / LEVEL_S) for step in steps)
        if drawn := bytes(levels[each] if each < len(levels) else 0 for each in positions):
            self._levels_drawn += len(drawn)
            self._emit(now(), Overlap(drawn))

    def settle(self, at: float) -> None:
        """Says, once, how the reply that was playing ended."""
        if not (playing := self.over) or self._is_settled:
            return
        self._is_settled, speech = True, playing.speech
        played_s = None if self.hushed_at is None else speech.position_at(self.hushed_at)
        silent_at, would_end_at = speech.silent_at(played_s), speech.silent_at()
        is_short = playing.was_cut or (
            played_s is not None and (not playing.is_whole or would_end_at > at + _BETWEEN_WORDS_S)
        )
        took_s = max(silent_at - self.began_at, 0)
        if played_s is None and self.call.backchannel and not is_short:
            self._draw(speech, min(at, silent_at))
            self._emit(at, Yielded(fair=took_s >= _FAIR_CHANCE_S or not playing.is_whole))
            return
        self._draw(speech, silent_at)
        self.speech.not_before = silent_at
        yielded, fair = is_short and took_s <= YIELD_WITHIN_S, is_short or took_s >= _FAIR_CHANCE_S
        self._emit(at, Yielded(yielded, took_s * 1000, played_s, fair))


class _Early:
    """A turn that has begun ahead of its round."""

    def __init__(self, request: Request, call: CallTurn, over: _Turn) -> None:
        self._events: asyncio.Queue[tuple[float, LaneEvent] | None] = asyncio.Queue()
        self.turn = _Turn(request, call, lambda *stamped: self._events.put_nowait(stamped), over)
        self._error: Exception | None = None

    async def run(self, lane: Lane) -> None:
        try:
            await self.turn.run(await lane.prepare(self.turn.request, self.turn.emit))
        except Exception as error:  # It is raised again in the turn's round.
            self._error = error
        finally:
            self.turn.is_done = True
            self._events.put_nowait(None)

    async def replay(self, emit: Emit) -> None:
        later_s: float | None = None
        while stamped := await self._events.get():
            at, event = stamped
            later_s = max(now() - at, 0) if later_s is None else later_s
            if at + later_s > now():
                await asyncio.sleep(at + later_s - now())
            if type(event) is not Ready:
                emit(at + later_s, event)
        if self._error:
            raise self._error


async def _reply_to_cut_into(last: _Turn, barge: BargeIn) -> _Turn | None:
    """Waits for the moment. None if no reply is playing then."""
    while True:
        stays = last.call.backchannel and last.hushed_at is None and not last.speech
        playing = last.over if last.over and stays and not last.over.was_cut else last
        if playing.has_calls or (playing.is_done and not playing.end):
            return None
        wait_s, first_sound = _LOOK_EVERY_S, playing.speech.audible_at
        if first_sound is not None:
            due = max(first_sound + barge.after_ms / 1000, last.spoken_until)
            if playing.is_whole and playing.speech.silent_at() <= max(due, now()):
                return None
            if due > now():
                wait_s = min(wait_s, due - now())
            elif playing.speech.ends_at > now() - _BETWEEN_WORDS_S:  # A longer silence may be its end.
                return playing
        elif playing.is_done:
            return None
        await asyncio.sleep(wait_s)


class SpokenCall:
    """Wraps a voice lane, which must take a turn that `barges_in` while it is still answering another."""

    def __init__(self, lane: Lane, hang_up: Callable[[], Awaitable[None]] | None = None) -> None:
        self._lane, self._hang_up = lane, hang_up
        self.load, self._ready = lane.load, Ready(speaks=True)
        self._begun: dict[str, asyncio.Queue[_Early | None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def prepare(self, request: Request, emit: Emit) -> Launch:
        if not (call := request.call):
            return await self._lane.prepare(request, emit)
        if call.barges_in and not request.continues_task:
            if early := call.id in self._begun and await self._begun[call.id].get():
                emit(now(), self._ready)
                return partial(early.replay, emit)
            emit(now(), Note(NOT_INTERRUPTED))
        self._begun.pop(call.id, None)

        def relay(at: float, event: LaneEvent) -> None:
            self._ready = event if type(event) is Ready else self._ready
            emit(at, event)

        turn = _Turn(request, replace(call, barges_in=False), relay)
        launch = await self._lane.prepare(turn.request, turn.emit)

        async def run() -> None:
            if call.barge_ins:
                self._begun[call.id] = asyncio.Queue()
                self._spawn(self._cut_in(turn, self._begun[call.id]))
            await turn.run(launch)

        return run

    async def hang_up(self) -> None:
        """Ends the calls that were left in the middle, which may be billed by the second."""
        self._begun.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._hang_up:
            await self._hang_up()

    async def close(self) -> None:
        await self.hang_up()
        await self._lane.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _cut_in(self, last: _Turn, begun: asyncio.Queue[_Early | None]) -> None:
        try:
            while last.call.barge_ins:
                barge, *rest = last.call.barge_ins
                if not (playing := await _reply_to_cut_into(last, barge)):
                    return
                last.settle(now())  # What the lane does from now on is no answer to that turn.
                playing.is_cut_into = True
                said = Message("assistant", last.text if last.text.strip() else FILLER)
                messages = (*last.request.messages, said, barge.message)
                request = replace(last.request, messages=messages, in_task=barge.in_task)
                call = CallTurn(last.call.id, barge.is_last, True, barge.backchannel, tuple(rest))
                early = _Early(request, call, playing)
                self._spawn(early.run(self._lane))
                begun.put_nowait(early)
                last = early.turn
                while not (last.spoken_until > last.began_at or last.is_done):
                    await asyncio.sleep(_LOOK_EVERY_S)  # Until it says how long it is.
        finally:
            begun.put_nowait(None)


async def hang_up(lanes: Iterable[Lane]) -> None:
    await asyncio.gather(*(lane.hang_up() for lane in lanes if isinstance(lane, SpokenCall)))
