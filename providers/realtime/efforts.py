"""Fits a reasoning effort to a voice model, which closes its socket on one that it does not take."""

import re

from msgspec.structs import replace

from ..errors import LaneError
from ..http.adapting.adaptation import changed_value_note
from ..request import Effort, Request
from ..vendors.thinking import family_of, nearest_effort

# OpenAI's words for it name no setting.
_REFUSED = re.compile(r"thinking|reasoning|effort|unsupported option", re.IGNORECASE)


class VoiceEfforts:
    def __init__(self, model: str, protocol_efforts: tuple[Effort, ...]) -> None:
        family = family_of(model, voice=True)
        self._allowed = family.efforts if family else protocol_efforts
        self._needs_one = "extended-thinking" in model
        self._refused: set[Effort] = set()

    def fit(self, request: Request) -> tuple[Request, str]:
        """The request with the nearest effort that the model takes, or with none, and a note on any other."""
        wanted = request.settings.reasoning_effort
        effort = None
        if self._allowed and (wanted or self._needs_one):
            effort = nearest_effort(wanted or "none", self._allowed)
        effort = None if effort in self._refused else effort
        note = changed_value_note("reasoning_effort", wanted, effort) if effort not in (None, wanted) else ""
        if effort and not wanted:
            note = f"It must be given an effort, so was asked for {effort}."
        return replace(request, settings=replace(request.settings, reasoning_effort=effort)), note

    def learn(self, error: LaneError, request: Request) -> bool:
        """Whether the error refuses the request's effort, which is then left out from now on."""
        effort = self.fit(request)[0].settings.reasoning_effort
        if effort and _REFUSED.search(error.failure.message):
            self._refused.add(effort)
            return True
        return False
