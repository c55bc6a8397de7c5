"""Everything the engine needs to run one race."""

import msgspec
from msgspec.structs import replace

from ...providers.lane import Conditions
from ...providers.request import DEFAULT_MAX_TOKENS, Attachment, Request, Settings, Turn
from ...providers.spec import LaneSpec
from .load_shape import LoadShape
from .token_cap import TokenCap
from .workload import Question, Workload, question


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneSpec, ...]
    prompt: str
    later_prompts: tuple[str, ...] = ()
    """The prompts of the second round on. After the last, the rounds go back to `prompt`."""
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    workload: Workload = Workload()
    seed: int = 0
    rounds: int = 1
    metric: str = "total_ms"
    countdown_s: float = 0
    """A pause between every lane being ready and the first round's start, for an audience."""
    attachments: tuple[Attachment, ...] = ()
    histories: tuple[tuple[Turn, ...], ...] = ()
    """Each lane's own conversation so far, or nothing for a first turn."""
    thinking_lanes: tuple[int, ...] = ()
    """The lanes whose models are known to think, and that have no cap of their own."""
    load: LoadShape | None = None
    """Set for a load test, which has requests in place of rounds."""

    @property
    def token_cap(self) -> TokenCap:
        return TokenCap.of(self.settings.max_tokens, self.workload.output_tokens, self.thinking_lanes)

    def question(self, number: int) -> Question:
        """What one round asks. Rounds are numbered from 1, warm-ups included."""
        repeated = number > 1 or self.rounds + self.workload.warmup > 1 or self.load is not None
        prompts = (self.prompt, *self.later_prompts)
        # Warm-ups take the last prompts, so that the first round that counts has the first.
        prompt = prompts[(number - 1 - self.workload.warmup) % len(prompts)]
        # A follow-up must match the conversation so far, which a voice lane holds on its socket.
        return question(
            self.workload, prompt, self.seed, number, repeated and not self.histories and bool(prompt)
        )

    def request(self, lane: int, number: int = 1) -> Request:
        asked = self.question(number)
        settings, cap = self.settings, self.token_cap.of_lane(lane).for_round(self.seed, number)
        # The default is left unset, or a lane that takes no cap would report dropping a setting.
        if settings.max_tokens or cap != DEFAULT_MAX_TOKENS:
            settings = replace(settings, max_tokens=cap)
        settings = settings.overridden_by(self.lanes[lane].entry.settings)
        prompt = asked.filler + asked.prompt
        # Caches match from the start of a request, which is the system prompt where there is one.
        if settings.system:
            settings = replace(settings, system=asked.prefix + settings.system)
        else:
            prompt = asked.prefix + prompt
        return Request(prompt, settings, self.histories[lane] if self.histories else (), self.attachments)
