"""OpenAI's legacy text completions, which servers of base models still speak."""

from ..presets import Vendor
from ..reply_json import Json, as_text
from ..request import Request
from .openai_chat import ChatParser, sampling_fields
from .wire import BASIC_SETTINGS, SAMPLING_SETTINGS, Call, WireProtocol, transcript


def build(request: Request, model: str, vendor: Vendor) -> Call:
    prompt = "\n\n".join(filter(None, [request.settings.system, transcript(request)]))
    return Call("/completions", {"model": model, "prompt": prompt, **sampling_fields(request, vendor)})


class CompletionsParser(ChatParser):
    def read_choice(self, choice: Json) -> None:
        self.content(as_text(choice.get("text")))


COMPLETIONS = WireProtocol(
    title="OpenAI completions",
    build=build,
    parser=CompletionsParser,
    settings=(*BASIC_SETTINGS, *SAMPLING_SETTINGS, "logit_bias"),
)
