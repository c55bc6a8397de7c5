"""One client's request on one lane: it waits its turn, and its replies come out as they are made."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from ..providers.errors import LaneError
from ..providers.events import Content, End, Failure, LaneEvent
from ..providers.lane import Launch
from ..providers.request import UNFIT, Request
from .backends import Backend
from .errors import ApiError, LaneFailed, bad_field
from .usage import UsageTracker

Piece = tuple[int, Content | End]
"""Which of the job's requests it answers, and with what. Each request's last piece is its End."""

# What a lane calls the thing that it cannot do: the client's field, and the thing in words.
_LACKS = {
    "raw": (
        "prompt",
        "continue a raw prompt: use /v1/chat/completions, or serve a PROVIDER/completions lane",
    ),
    "token_ids": ("prompt", "read token ids"),
    "system": ("prompt", "take a system message"),
    "late_system": ("prompt", "take a system message that is not the first message"),
    "tool_messages": ("prompt", "take tool calls or their results"),
    "speaker_names": ("prompt", "take a message's name"),
    "image_detail": ("prompt", "set an image's detail"),
    "strict": ("tools", "enforce strict with this tool_choice"),
}


class Job:
    def __init__(self, backend: Backend, requests: Sequence[Request], fields: Mapping[str, str]) -> None:
        """`fields` has the client's name for each part of a request that it calls something else."""
        self.backend = backend
        self.usage_tracker = UsageTracker(shared_prompts=backend.spec.local, embeds=backend.embeds)
        self._requests = requests
        self._fields = fields
        # With no bound, so that a client that reads slowly does not hold the model.
        self._pieces: asyncio.Queue[Piece | None] = asyncio.Queue()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[AsyncIterator[Piece]]:
        """Leaving the block, as when the client leaves, frees the lane."""
        with self.backend.place_in_queue():
            task = asyncio.create_task(self._run())
            self.backend.work.add(task)
            task.add_done_callback(self._finished)
            try:
                yield self._read(task)
            finally:
                task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.backend.work.discard(task)
        self._pieces.put_nowait(None)
        if not task.cancelled():
            task.exception()  # Or asyncio would log a failure whose client has left.

    async def _read(self, task: asyncio.Task[None]) -> AsyncIterator[Piece]:
        while piece := await self._pieces.get():
            yield piece
        if task.cancelled():
            raise ApiError(503, "The server is shutting down.", code="shutting_down")
        task.result()

    async def _run(self) -> None:
        await self.backend.loaded.wait()
        async with self.backend.turns:
            for index, request in enumerate(self._requests):
                await self._answer(index, request)

    async def _answer(self, index: int, request: Request) -> None:
        trace = self.usage_tracker.open()

        def emit(at: float, event: LaneEvent) -> None:
            if isinstance(event, Content):
                self._pieces.put_nowait((index, event))
                if request.echo and event.tokens == 0:
                    return  # The echoed prompt is no part of the reply's timings.
            trace.apply(at, event)

        launch: Launch | None = None
        try:
            whole = replace(request, settings=self.backend.defaults.overridden_by(request.settings))
            launch = await self.backend.lane.prepare(whole, emit)
            self._refuse_dropped(request, trace.ready.dropped)
            await launch()
        except LaneError as error:
            refusal = None if launch else self._refusal(error.failure)
            raise refusal or LaneFailed(error.failure, self.backend.spec.local, trace.http_status) from None
        # Only now, since a failure may still follow a protocol's end marker.
        self._pieces.put_nowait((index, trace.end or End()))

    def _refuse_dropped(self, request: Request, dropped: Sequence[str]) -> None:
        """The server's own defaults may be dropped, as in a race. What the client asked for may not."""
        settings = request.settings
        asked = {*settings.given(), *request.extras(), *(["strict"] if settings.tools else [])}
        if settings.tool_choice == "none":
            asked -= {"tools", "tool_choice", "strict"}  # Leaving the tools out is a way to obey.
        for name in dropped:
            if name in asked:
                part, lack = _LACKS.get(name, (name, "honour this field"))
                cause = f"{self.backend.spec.name} cannot {lack}."
                raise bad_field(self._fields.get(part, part), cause, "unsupported_parameter")

    def _refusal(self, failure: Failure) -> ApiError | None:
        code = UNFIT + "prompt" if failure.code == "unsupported_attachment" else failure.code or ""
        if not code.startswith(UNFIT):
            return None
        part = code.removeprefix(UNFIT)
        return bad_field(self._fields.get(part, part), failure.message)
