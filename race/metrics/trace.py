"""`Trace`: what one lane did in one request, built from its events in constant time for each."""

import copy
from typing import Literal, TypeVar

from msgspec.structs import asdict, replace

from ...providers import events
from ...providers.audio.playout import Speech
from ...providers.events import Audio, Content, Reasoning, Text, ToolCall
from ..records import Grade, Judged, LaneFinished, ToolsAnswered, ToolsCalled
from .reply import Reply, characters_of

Status = Literal["ok", "error", "timeout", "truncated", "cancelled"]
Phase = Literal[
    "preparing", "ready", "waiting", "retrying", "throttled", "thinking", "answering", "tools", "finished"
]
Mark = Literal["right", "wrong", "cut off", "failed"]


_Totals = TypeVar("_Totals", events.Usage, events.ServerTimings)


def updated(old: _Totals, new: _Totals) -> _Totals:
    """Merges running totals, which arrive in pieces: a field that is set replaces the old value."""
    return replace(old, **{name: value for name, value in asdict(new).items() if value is not None})


class Trace(Reply):
    """One request and its reply. Times are seconds since the run was created.

    In a task, what is said of the reply is of the latest step, and `steps` has the earlier ones. The phases,
    t0, the cost and the marks are the whole task's.
    """

    def __init__(self) -> None:
        self.phase: Phase = "preparing"
        self.phases: list[tuple[float, Phase]] = []
        """When each phase after the common start began."""
        self.progress: events.Progress | None = None
        self.ready = events.Ready()
        self.connect_ms: float | None = None
        self.throttled_s = 0.0
        self.refused_s = 0.0
        """Time spent on attempts whose settings the server refused. No metric counts it."""
        self.sent_at: float | None = None
        self.served_model: str | None = None
        self.shortest_answer: int | None = None
        """The `answer_length` of the shortest answer to the same request, among lanes that answered."""

        self.is_task = False
        self.steps: list[Trace] = []
        self.paused_s = 0.0
        """What later steps lost to the user's own limit or to a refused setting. No metric counts it."""
        self.tools_answered: ToolsAnswered | None = None
        """For one of another trace's `steps`."""

        self.spoke: events.Spoke | None = None
        self.spoke_at = 0.0
        self.heard = ""
        self.stages: dict[str, float] = {}
        self.overlap = bytearray()
        """The outline of the reply that played on after the caller cut in."""
        self.yielding: events.Yielded | None = None
        self.audio_is_tokens = False
        """The model made its audio itself, so its chunks say nothing of a pace in tokens."""

        self.tokens_sent = 0
        self.facts: dict[str, events.Fact] = {}
        self.notes: list[str] = []
        self.cost_usd: float | None = None
        self.failure: events.Failure | None = None
        self.finished_at: float | None = None
        self.grade: Grade | None = None
        self.judged: Judged | None = None
        self._begin_reply()

    def _begin_reply(self) -> None:
        self.attempts: list[float] = []
        self.retries: list[events.Retrying] = []
        self.resumes_at = 0.0
        self._own_sent_at: float | None = None
        self.responded_at: float | None = None
        self.http_status: int | None = None
        self.response_id: str | None = None
        super().__init__()
        self.speech = Speech()
        self.reasoning_summarised = False
        self.usage = events.Usage()
        self.chunks_counted = 0
        """How many chunks had come when the provider last gave its output count."""
        self.server = events.ServerTimings()
        self._own_cost_usd: float | None = None
        self.end: events.End | None = None
        self.ended_at: float | None = None
        self._end_reason: events.EndReason | None = None
        self.measured: dict[object, float | None] = {}
        """A cache for the metrics that are slow to compute."""

    @property
    def status(self) -> Status | None:
        """None while the lane is still going."""
        if self.finished_at is None:
            return None
        return self.failure.status if self.failure else "ok"

    @property
    def every_step(self) -> list["Trace"]:
        """Each request on its own, with the latest last."""
        return [*self.steps, self._latest_step()] if self.steps else [self]

    def _latest_step(self) -> "Trace":
        step = copy.copy(self)
        step.steps, step.paused_s, step.tokens_sent = [], 0, 0
        step.sent_at, step.cost_usd = self._own_sent_at, self._own_cost_usd
        return step

    @property
    def first_step(self) -> "Trace":
        return self.steps[0] if self.steps else self

    @property
    def was_retried(self) -> bool:
        return bool(self.retries) or any(step.retries for step in self.steps)

    @property
    def whole_usage(self) -> events.Usage:
        """Each count, summed over the steps that have it."""
        if not self.steps:
            return self.usage
        each = [asdict(step.usage) for step in (*self.steps, self)]
        counts = {name: [u[name] for u in each if type(u[name]) is int] for name in each[0]}
        return replace(self.usage, **{name: sum(found) for name, found in counts.items() if found})

    @property
    def has_answer(self) -> bool:
        if not self.ready.speaks:
            return bool(self.answer_chunks.at)
        talked_on = self.yielding is not None and self.yielding.fair and not self.yielding.yielded
        return self.is_backchannel or talked_on or self.speech.audible_at is not None or bool(self.tool_calls)

    @property
    def is_backchannel(self) -> bool:
        return self.spoke is not None and self.spoke.backchannel

    @property
    def was_interrupted(self) -> bool:
        return self._end_reason == "interrupted"

    @property
    def filtered(self) -> bool:
        """A filter or a refusal ended the reply."""
        return self.status == "ok" and self._end_reason == "filtered"

    @property
    def capped(self) -> bool:
        """The token cap cut the reply."""
        return self.status == "ok" and self._end_reason == "length"

    @property
    def prompt_was_cut(self) -> bool:
        """The server read under half of a long prompt, so it answered an easier question than the others."""
        read = max(self.usage.input_tokens or 0, self.usage.cached_tokens or 0)
        return 0 < read * 2 < self.tokens_sent and self.status == "ok"

    @property
    def answered(self) -> bool:
        # Every figure of every round asks this, so it reads the fields and not the properties.
        if self.finished_at is None or self.failure or self._end_reason == "filtered":
            return False
        has_answer = self.has_answer if self.ready.speaks else bool(self.answer_chunks.at)
        return has_answer and not (self.tokens_sent and self.prompt_was_cut)

    @property
    def passed(self) -> bool | None:
        """None where nothing was checked. A checked request that failed did not pass."""
        if self.grade and self.grade.for_judge and self.status not in (None, "cancelled"):
            return False if self.grade.failed or not self.answered else self.judged and self.judged.passed
        return self.passed_rules

    @property
    def passed_rules(self) -> bool | None:
        """The same, by the checks that need no judge."""
        if not self.grade or self.grade.checked == "nothing" or self.status in (None, "cancelled"):
            return None
        return self.answered and not self.grade.failed

    @property
    def has_expectation(self) -> bool:
        """Whether more than the form of its reply was checked."""
        return self.grade is not None and (self.grade.checked == "answer" or self.grade.for_judge)

    @property
    def mark(self) -> Mark | None:
        """None for a whole answer that nothing checked, and for a request that is open or was cancelled."""
        if self.status in (None, "cancelled") or self.passed:
            return "right" if self.passed else None
        if self.capped or not self.answered:
            return "cut off" if self.capped and not self.prompt_was_cut else "failed"
        return None if self.passed is None else "wrong"

    @property
    def flaw(self) -> str | None:
        """What kept a finished reply from being a whole answer."""
        if self.status != "ok":
            return self.status and "failed"
        if self.filtered or self.prompt_was_cut:
            return "filtered" if self.filtered else "prompt cut"
        if not self.has_answer:
            return "silent" if self.ready.speaks and not self.capped else "unanswered"
        return "cut off" if self.capped else None

    @property
    def speaks(self) -> bool:
        return self.ready.speaks or bool(self.speech)

    @property
    def listening(self) -> bool:
        """The user is still speaking."""
        return self.spoke is not None and self.sent_at is None and self.phase == "waiting"

    @property
    def every_call(self) -> list[tuple[str, str]]:
        return [call for step in (*self.steps, self) for call in step.tool_calls]

    @property
    def unmatched_calls(self) -> list[tuple[str, str]]:
        """Those of a task that matched no result, and so got an error."""
        steps = ((s.tool_calls, s.tools_answered.unmatched) for s in self.steps if s.tools_answered)
        return [call for calls, unmatched in steps for n, call in enumerate(calls) if n in unmatched]

    @property
    def began_at(self) -> float:
        """When the lane started. Charts count from here, so that lanes that ran in turn line up."""
        return self.phases[0][0] if self.phases else 0

    def apply(self, at: float, event: events.Event) -> None:
        if isinstance(event, Content):
            self._add_content(at, event)
            return
        match event:
            case events.Progress():
                self.progress = event
            case events.Ready() | events.Connected() if self.steps:
                pass  # The first step's stand for the task.
            case events.Ready():
                self.ready, self.phase = event, "ready"
            case events.Connected():
                self.connect_ms = event.ms
            case events.Throttled():
                self.throttled_s += event.wait_s
                self.paused_s += event.wait_s if self.steps else 0
                self.resumes_at = at + event.wait_s
                self._enter(at, "throttled")
            case events.Attempt():
                self._begin_attempt(at)
            case events.Spoke():
                self.spoke, self.spoke_at, self.heard = event, at, ""
            case events.Heard():
                self.heard += event.text
            case events.Overlap():
                self.overlap += event.levels
            case events.Yielded():
                self.yielding, self.speech.not_before = event, self.spoke_at + (event.ms or 0) / 1000
            case events.Stage() if not self.steps:
                self.stages[event.name] = event.ms
            case events.Sent():
                self._own_sent_at, self.sent_at = at, self.sent_at if self.steps else at
            case events.Responded():
                self.responded_at, self.http_status = at, event.http_status
            case events.Retrying():
                self.retries.append(event)
                self.resumes_at = at + event.wait_s
                self._enter(at, "retrying")
            case events.Adapted():
                self._forget_attempt(at)
                example = self.ready.request if self.steps else event.request
                self.ready = replace(self.ready, request=example, dropped=event.dropped)
            case events.TextWasReasoning():
                self._turn_text_into_reasoning()
            case events.Identified():
                self.response_id = event.response_id
            case events.ServedBy():
                self.served_model = event.model
            case events.Usage():
                self.usage = updated(self.usage, event)
                if event.output_tokens is not None:
                    self.chunks_counted = len(self.chunks)
            case events.ServerTimings():
                self.server = updated(self.server, event)
            case events.Facts():
                self.facts.update(event.values)
            case events.Note() if not (self.steps and event.text in self.notes):
                self.notes.append(event.text)
            case events.Cost():
                self._own_cost_usd = event.usd
                self.cost_usd = sum(step.cost_usd or 0 for step in self.steps) + event.usd
            case events.End():
                self._end_reason = "filtered" if self._end_reason == "filtered" else event.reason
                self.end, self.ended_at = events.End(self._end_reason), at
            # Once the reply is whole, cancelling the wait for its usage takes nothing from it.
            case events.Failure() if not (self.end and event.status == "cancelled"):
                self.failure = self.failure or event
            case ToolsCalled():
                self.steps.append(step := self._latest_step())
                step.finished_at, step.phase = self.ended_at or at, "finished"
                self._begin_reply()
                self._enter(at, "tools")
            case ToolsAnswered():
                self.steps[-1].tools_answered = event
            case Grade():
                self.grade = event
            case LaneFinished():
                self._finish(at)

    def _enter(self, at: float, phase: Phase) -> None:
        if phase != self.phase:
            self.phase = phase
            self.phases.append((at, phase))

    def _begin_attempt(self, at: float) -> None:
        self.attempts.append(at)
        # Only the attempt that answers is measured.
        self._own_sent_at = self.responded_at = self.http_status = self.response_id = None
        self.sent_at = self.sent_at if self.steps else None
        self._enter(at, "waiting")

    def _forget_attempt(self, at: float) -> None:
        """Takes the last attempt out of the record, by moving all before it later."""
        took = at - self.attempts.pop() if self.attempts else 0
        self.attempts = [began + took for began in self.attempts]
        if self.steps:
            self.paused_s += took
            return
        self.refused_s += took
        self.phases = [(began + took, phase) for began, phase in self.phases]

    def _turn_text_into_reasoning(self) -> None:
        arrived = zip(self.content_at, self.contents, strict=True)
        super().__init__()
        since = self._own_sent_at or 0
        self.phases = [(at, "thinking" if p == "answering" and at >= since else p) for at, p in self.phases]
        self.phase = self.phases[-1][1] if self.phases else self.phase
        for at, each in arrived:
            thought = type(each) is Text and Reasoning(each.text, tokens=each.tokens, joined=each.joined)
            self._add_content(at, thought or each)

    def _add_content(self, at: float, content: Content) -> None:
        text = characters_of(content)
        if type(content) is Audio:
            if self.steps and not self.speech:
                self.speech.not_before = max(step.speech.ends_at for step in self.steps)
            is_filler = content.filler and bool(self.steps)
            (self.steps[-1] if is_filler else self).speech.add(at, content.pcm, content.rate)
            if content.tokens == 0 or is_filler:
                return
            self.audio_is_tokens = True
        elif isinstance(content, Reasoning):
            self.reasoning_summarised |= content.summary
            self._enter(at, "thinking")
        if not text and isinstance(content, Text | Reasoning | ToolCall):
            return
        if self._append(at, content, text):
            self._enter(at, "answering")
        # More content reopens a reply that had ended, unless it is a transcript that trails its audio.
        if self.end and not (self.audio_is_tokens and type(content) is Text):
            self.end = self.ended_at = None

    def _finish(self, at: float) -> None:
        if self._end_reason and not (self.end or self.failure):
            # The reply was reopened, and the server closed it with no second marker.
            self.end, self.ended_at = events.End(self._end_reason), self.content_at[-1]
        if not self.end and not self.failure:
            self.failure = events.Failure("The reply stopped before its end marker.", status="truncated")
        self.finished_at = self.ended_at if self.ended_at is not None and not self.failure else at
        self._enter(self.finished_at, "finished")
