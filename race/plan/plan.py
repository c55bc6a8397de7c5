"""Everything the engine needs to run one race."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...providers.lane import Conditions
from ...providers.request import DEFAULT_MAX_TOKENS, Attachment, BargeIn, CallTurn, Request, Settings, Tool
from ...providers.spec import LaneSpec
from .case import Cases, Messages, ToolResult
from .load_shape import LoadShape
from .token_cap import TokenCap
from .workload import Padding, Workload, padding

_LONG_PROMPT_TOKENS = 800


class Position(NamedTuple):
    """Where a round, or a load test's request, falls among the cases. `case` and `turn` count from 0."""

    case: int
    turn: int
    turns_after: int
    repeated: bool
    """The case is also asked at another time, with no marker."""
    length: int | None = None
    """In a race with a sweep, the prompt's length."""


class Plan(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    lanes: tuple[LaneSpec, ...]
    cases: Cases
    prompt_is_generated: bool = False
    """The user gave a length and no prompt."""
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    workload: Workload = Workload()
    seed: int = 0
    rounds: int = 1
    """How many cases to ask. One with several turns takes a round for each."""
    first_round: int = 1
    """Above 1 when the rounds are added to a run."""
    metric: str = "total_ms"
    countdown_s: float = 0
    """A pause between every lane being ready and the first round's start, for an audience."""
    attachments: tuple[Attachment, ...] = ()
    sources: tuple[str, ...] = ()
    """A `path_digest` of each file that the race was made from."""
    earlier: tuple[Messages, ...] = ()
    """For a follow-up, each lane's own conversation so far."""
    follows: int | None = None
    """For a follow-up in the same run, the round that it carries on from."""
    thinking_lanes: tuple[int, ...] = ()
    """The lanes whose models are known to think, and that have no cap of their own."""
    load: LoadShape | None = None
    """Set for a load test, which has requests in place of rounds."""
    judge: LaneSpec | None = None
    against: int | None = None

    @property
    def token_cap(self) -> TokenCap:
        return TokenCap.of(self.settings.max_tokens, self.workload.output_tokens, self.thinking_lanes)

    @property
    def last_round(self) -> int:
        """Rounds are numbered from 1, warm-ups included."""
        timed = self.cases.requests_in(self.rounds) * max(len(self.workload.lengths), 1)
        return self._first_timed - 1 + timed

    @property
    def _first_timed(self) -> int:
        return max(self.first_round, self.workload.warmup + 1)

    @property
    def every_settings(self) -> tuple[Settings, ...]:
        """The race's, the cases' and the lanes'."""
        return (self.settings, *self.cases.settings, *(lane.entry.settings for lane in self.lanes))

    @property
    def has_checks(self) -> bool:
        """Whether any answer has an expectation, or could be JSON or a tool call whose form is checked."""
        has_form = any(each.tools or each.json_output for each in self.every_settings)
        return has_form or self.judge is not None or self.cases.expects(self.workload.expect)

    def tools_offered(self, case: int) -> list[Tool]:
        """To any of the lanes."""
        return [tool for lane in range(len(self.lanes)) for tool in self.settings_of(lane, case).tools or ()]

    def settings_of(self, lane: int, case: int) -> Settings:
        own = self.cases.settings[self.cases.items[case].settings]
        return self.settings.overridden_by(own).overridden_by(self.lanes[lane].entry.settings)

    def position(self, number: int) -> Position:
        cases, warmup, lengths = self.cases, self.workload.warmup, self.workload.lengths
        if 0 < number <= warmup:
            # Warm-ups take the last cases, so that the first round that counts has the first.
            return Position((number - 1 - warmup) % len(cases.items), 0, 0, True, min(lengths, default=None))
        request, swept = number - self._first_timed, 0
        if lengths and not self.load:
            swept, request = divmod(request, cases.requests_in(self.rounds))
        lap, case, turn = cases.locate(request)
        repeated = lap + swept > 0 or self.first_round > 1
        length = lengths[swept % len(lengths)] if lengths else None
        return Position(case, turn, len(cases.items[case].turns) - turn - 1, repeated, length)

    def tool_results(self, number: int) -> tuple[ToolResult, ...]:
        """Empty unless the round is a task."""
        return self.cases.results_for(*self.position(number)[:2])

    def needs_reply(self, number: int) -> bool:
        """Whether the next round carries on from a lane's own reply to this one."""
        position = self.position(number)
        return position.turns_after > 0 and self.cases.items[position.case].scripted

    def padding(self, number: int, length: int | None = None) -> Padding:
        """What is put before a round's question. Every turn of a conversation gets the same."""
        position, cache = self.position(number), self.workload.cache_mode
        first = self.cases.items[position.case].turns[0]
        prompt = "" if first.words else first.prompt
        many = self.rounds + self.workload.warmup > 1 or bool(self.load or position.length)
        marked = {"none": many or position.repeated, "prefix": position.repeated, "all": False}[cache]
        # A follow-up must match the conversation so far, which a voice lane holds on its socket.
        marked = marked and bool(prompt) and not self.earlier
        opening_round = number - position.turn
        return padding(self.workload, prompt, self.seed, opening_round, marked, length or position.length)

    def request(
        self, lane: int, number: int = 1, replies: Sequence[Messages] = (), length: int | None = None
    ) -> Request:
        """`replies` are the lane's own, to the earlier turns of a script. `length` is a load step's."""
        position, (filler, marker) = self.position(number), self.padding(number, length)
        case = self.cases.items[position.case]
        settings = self.settings_of(lane, position.case)
        cap = self.token_cap.of_lane(lane).for_round(self.seed, number)
        # The default is left unset, or a lane that takes no cap would report dropping a setting.
        has_own_cap = self.lanes[lane].entry.settings.max_tokens
        if (settings.max_tokens or cap != DEFAULT_MAX_TOKENS) and not has_own_cap:
            settings = replace(settings, max_tokens=cap)
        # Caches match from the start of a request, which is the system prompt where there is one.
        if settings.system and self.workload.cache_mode == "none":
            settings, marker = replace(settings, system=marker + settings.system), ""
        messages = case.conversation(position.turn, replies)
        first = next(index for index, message in enumerate(messages) if message.role == "user")
        messages[first] = replace(messages[first], text=marker + filler + messages[first].text)
        return Request(
            messages=(*(self.earlier[lane] if self.earlier else ()), *messages),
            attachments=self.attachments,
            settings=settings,
            cache=self.workload.cache_mode != "none",
            in_task=bool(self.tool_results(number)),
            call=self._call(number, position) if self.lanes[lane].is_voice else None,
        )

    def _call(self, number: int, position: Position) -> CallTurn:
        case, first = self.cases.items[position.case], position.turn
        if not case.scripted:
            return CallTurn(str(number))
        last, barge_ins = first + position.turns_after, list[BargeIn]()
        for index, turn in enumerate(case.turns[first + 1 : last + 1], start=first + 1):
            if turn.barge_in_ms is None:
                break
            in_task = bool(self.cases.results_for(position.case, index))
            barge_ins.append(
                BargeIn(turn.messages[-1], turn.barge_in_ms, turn.is_backchannel, index == last, in_task)
            )
        turn = case.turns[first]
        cuts_in = turn.barge_in_ms is not None
        return CallTurn(str(number - first), first == last, cuts_in, turn.is_backchannel, tuple(barge_ins))


def fewest_tokens(request: Request) -> int:
    """The words and stops in a long request, else 0. No tokenizer gets them into far fewer tokens."""
    texts = (request.settings.system or "", *(message.text for message in request.messages))
    # Counting is far quicker than splitting. A run of spaces counts once at most.
    tokens = sum(sum(map(text.count, (" ", ". ", ", "))) - 2 * text.count("  ") for text in texts)
    return tokens if tokens >= _LONG_PROMPT_TOKENS else 0
