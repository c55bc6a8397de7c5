"""Everything the engine needs to run one race."""

import msgspec

from ..providers.lane import Conditions
from ..providers.request import Attachment, Request, Settings, Turn
from ..providers.spec import LaneSpec


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneSpec, ...]
    prompt: str
    settings: Settings = Settings()
    conditions: Conditions = Conditions()
    rounds: int = 1
    metric: str = "total_ms"
    countdown_s: float = 0
    """A pause between every lane being ready and the first round's start, for an audience."""
    attachments: tuple[Attachment, ...] = ()
    histories: tuple[tuple[Turn, ...], ...] = ()
    """Each lane's own conversation so far, or nothing for a first turn."""

    def request(self, lane: int) -> Request:
        return Request(
            self.prompt,
            self.settings.overridden_by(self.lanes[lane].entry.settings),
            self.histories[lane] if self.histories else (),
            self.attachments,
        )
