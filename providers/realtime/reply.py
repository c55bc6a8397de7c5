"""One reply on a WebSocket: stamps its events with their frame's arrival, and knows when it is over."""

from msgspec.structs import replace

from ..audio.playout import YIELD_WITHIN_S
from ..audio.sound import Sounds
from ..errors import lane_error
from ..events import Audio, Carried, Content, End, Facts, Heard, LaneEvent, Note, Sent, Text
from ..http.stream import KEEP_ALIVE_FACTOR, USAGE_WAIT_S
from ..lane import Emit, now
from ..protocols.base.realtime import RealtimeProtocol
from ..protocols.base.reporter import is_progress
from ..request import CallTurn, Request

FALSE_START = "It took a pause for the end of the question, and began a reply that it had to cancel."
ONLY_A_CALL = "Its reply ends in a call, so what it said is not timed as an answer. Give the tool a result."
# How long an answer to "mm-hmm" may take to begin, and one that a backend has just written.
_OPTIONAL_WAIT_S = 3.0
# The silence that ends a reply with no marker. It is longer than a pause between sentences.
_END_SILENCE_S, _YIELD_SILENCE_S = 1.2, 0.6
_PAUSE_BETWEEN_WORDS_S = 0.3


class Reply:
    def __init__(self, protocol: RealtimeProtocol, request: Request, t0: float, emit: Emit) -> None:
        self.protocol, self.request, self.emit = protocol, request, emit
        self.call = request.call or CallTurn("")
        self.parser = protocol.new_parser(self._report, request.max_tokens)
        self.t0 = self.read_at = self._progress_at = self._reading_from = t0
        self.has_content = self.has_audio = self.has_hushed = False
        self.follows_another = False
        """Frames of the reply before it may still come."""
        self.next: Reply | None = None
        """The reply to a turn that began while this one was still being read."""
        self.began_at = t0
        """When the caller began the turn."""
        self.cut_by: Reply | None = None
        self.cuts_into: Reply | None = None
        self._started = False
        self._done_at: float | None = None

    def start_clock(self) -> None:
        if not self._started:
            self._started = True
            self.emit(self.t0, Sent())

    def begin_reading(self) -> None:
        self.read_at = self._progress_at = self._reading_from = max(self.t0, now())

    def read(self, at: float, frame: bytes) -> None:
        self.read_at = at
        self.parser.feed(frame)
        self._done_at = (self._done_at or at) if self.parser.done else None

    @property
    def over_at(self) -> float | None:
        """When it is over if nothing more comes. None while more must."""
        if self._done_at is not None:
            waits = self.protocol.spec.speaks and not (self.next or self.parser.calls)
            return self._done_at + (self.protocol.transcript_lag_s if waits else 0)
        if self._is_optional and not self.has_content:
            return self.t0 if self.next else self._reading_from + _OPTIONAL_WAIT_S
        return None

    @property
    def _is_optional(self) -> bool:
        return self.call.backchannel

    def deadline(self, timeout_s: float) -> float:
        if self.parser.ended:
            # Gemini holds its usage back until the audio would have finished playing.
            return self._progress_at + self.parser.audio_s + min(USAGE_WAIT_S, timeout_s)
        since = max(self.read_at, self._reading_from)
        return min(since + timeout_s, self._progress_at + timeout_s * KEEP_ALIVE_FACTOR)

    def finish(self) -> None:
        """Called once it is over, or has its end marker and can be read no further."""
        parser = self.parser
        if not parser.ended:
            parser.ended = True
            self._end_unmarked()
        if parser.false_starts and not self.call.barges_in:
            self.emit(now(), Facts({"false_starts": parser.false_starts}))
            self.emit(now(), Note(FALSE_START))
        if self.request.in_task:
            self.emit(now(), Carried(parser.calls.ids))
        elif parser.calls and self.has_audio:
            self.emit(now(), Note(ONLY_A_CALL))

    def _end_unmarked(self) -> None:
        self.start_clock()
        self.emit(max(now(), self.t0), End())

    def _report(self, event: LaneEvent) -> None:
        if isinstance(event, Content | End):
            self._add(self.read_at, event)
        else:
            # These may come from frames queued before this turn, so they get the current time.
            (self.next if self.next and type(event) is Heard else self).emit(now(), event)

    def _add(self, at: float, event: LaneEvent) -> None:
        if at < self.t0:
            if type(event) is Audio and self.request.continues_task:
                return self.emit(at, replace(event, filler=True))
            if type(event) is Text and self.follows_another:
                return None
            message = f"It began to answer {self.t0 - at:.2f} s before the user had finished."
            raise lane_error(message, "It mistook a pause for the end. Shorten the pause, or tune the lane.")
        self.start_clock()
        self.has_content |= type(event) is not End
        self.has_audio |= type(event) is Audio
        if is_progress(event):
            self._progress_at = at
        return self.emit(at, event)


class UnmarkedReply(Reply):
    """A reply in audio that never stops. It runs from a sound until a silence."""

    def __init__(self, protocol: RealtimeProtocol, request: Request, t0: float, emit: Emit) -> None:
        super().__init__(protocol, request, t0, emit)
        self._sounds = Sounds(protocol.output.rate)
        self._held: list[tuple[float, Audio, range]] = []
        """The chunks since the last sound, each with its arrival and its samples."""
        self._worked_at = self._sounded_at = 0.0
        self._silent_at = 0.0
        """When the stream falls silent, unless more sound comes."""

    def read(self, at: float, frame: bytes) -> None:
        if self.parser.working:
            self._worked_at = at
        super().read(at, frame)

    @property
    def over_at(self) -> float | None:
        if self.parser.done or not self.has_audio or self.parser.working:
            return super().over_at
        silent_at, turn = self._silent_at, self.cut_by
        if self._worked_at > self._sounded_at:
            return max(self._worked_at + _OPTIONAL_WAIT_S, silent_at)
        if turn and silent_at <= turn.t0 and not turn.call.backchannel:
            # A short silence will do if it lasts until the caller has finished.
            return min(max(silent_at + _PAUSE_BETWEEN_WORDS_S, turn.t0), silent_at + _YIELD_SILENCE_S)
        return silent_at + (_YIELD_SILENCE_S if turn else _END_SILENCE_S)

    @property
    def _is_optional(self) -> bool:
        # A lane that talks on may give its answer with no pause before it.
        talked_on = isinstance(self.cuts_into, UnmarkedReply) and self.cuts_into._silent_at > self.t0
        return super()._is_optional or (talked_on and not self.parser.working)

    def deadline(self, timeout_s: float) -> float:
        return self._progress_at + timeout_s

    def _end_unmarked(self) -> None:
        if not self.has_audio:
            return super()._end_unmarked()
        since = self.cut_by and self._silent_at - self.cut_by.began_at
        has_yielded = since is not None and -_PAUSE_BETWEEN_WORDS_S <= since <= YIELD_WITHIN_S
        return self.emit(self._sounded_at, End("interrupted" if has_yielded else "stop"))

    def _add(self, at: float, event: LaneEvent) -> None:
        if self.parser.phase == "given_results" and type(event) in (Audio, Text):
            return self.emit(at, replace(event, filler=True)) if type(event) is Audio else None
        if type(event) is not Audio:
            return super()._add(at, event)
        had = len(self._sounds)
        self._sounds.pcm += event.pcm
        self._held.append((at, event, range(had, len(self._sounds))))
        if (end := self._sounds.end()) is None:
            return None
        start = 0 if self.has_audio else self._sounds.start() or 0
        while self._held and self._held[0][2].start < end:
            arrived, chunk, samples = self._held.pop(0)
            if samples.stop > start:
                super()._add(arrived, chunk)
            if self.has_audio:
                self._sounded_at = arrived
                self._silent_at = max(self._silent_at, arrived) + len(samples) / chunk.rate
        return None
