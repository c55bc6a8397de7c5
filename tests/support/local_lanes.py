"""Drives local lanes as the engine does."""

from dataclasses import dataclass, field

from streamrace.providers.events import Facts, Text, Usage
from streamrace.providers.lane import now
from streamrace.providers.request import Request, Settings
from streamrace.providers.spec import LaneEntry, LaneOptions, LaneSpec

REAL_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def local_spec(model, api=None, **options) -> LaneSpec:
    entry = LaneEntry(f"local:{model}", LaneOptions(**options))
    return LaneSpec(
        entry=entry, name=options.get("name", "lane"), provider="local", model=str(model), api=api
    )


def request(prompt="Why is the sky blue?", history=(), **settings) -> Request:
    return Request(prompt, Settings(**{"max_tokens": 12} | settings), history)


@dataclass
class Log:
    """An Emit that keeps what it is given."""

    stamped: list = field(default_factory=list)

    def __call__(self, at, event):
        self.stamped.append((at, event))

    def all(self, kind):
        return [event for _, event in self.stamped if isinstance(event, kind)]

    def one(self, kind):
        [event] = self.all(kind)
        return event

    @property
    def text(self):
        return "".join(event.text for event in self.all(Text))

    @property
    def facts(self):
        return {name: value for event in self.all(Facts) for name, value in event.values.items()}

    def usage(self, name):
        counts = [getattr(event, name) for event in self.all(Usage)]
        return next((count for count in reversed(counts) if count is not None), None)


async def ask(lane, asked=None) -> Log:
    log = Log()
    await lane.load(log)
    launch = await lane.prepare(asked or request(), log)
    await launch()
    return log


def ask_loaded(loaded, asked=None, share=None) -> Log:
    """The same of a model loaded in this process, which spares a test the start of a worker."""
    from streamrace.local.messages import CpuShare

    log = Log()
    loaded.prepare(asked or request(), share or CpuShare(), log, lambda: False)()
    return log


def load_here(model, log=None, **choice):
    from streamrace.local.loading import load_model
    from streamrace.local.messages import CpuShare, ModelChoice

    return load_model(ModelChoice(str(model), **choice), CpuShare(), log or Log(), now())
