"""OpenAI's legacy text completions, which servers of base models still speak."""

from itertools import zip_longest

from ..conversation import transcript
from ..request import SAMPLING_SETTINGS, Request
from ..vendors.table import Vendor
from .base.http import BASIC_SETTINGS, HttpCall, WireProtocol, non_empty
from .base.json_fields import Json, as_list, as_object, as_text, dig
from .openai_chat import ChatParser, completion_fields, read_logprobs


def build(request: Request, model: str, vendor: Vendor) -> HttpCall:
    prompt = request.raw or "\n\n".join(filter(None, [request.settings.system, transcript(request)]))
    body = {"model": model, "prompt": prompt, **completion_fields(request, vendor)}
    body |= non_empty(logprobs=request.settings.logprobs, echo=request.echo and True)
    return HttpCall("/completions", body | ({"max_tokens": 0} if request.echo == "only" else {}))


class CompletionsParser(ChatParser):
    def read_choice(self, choice: Json) -> None:
        text, table = as_text(choice.get("text")), choice.get("logprobs")
        names = ("tokens", "token_logprobs", "top_logprobs")
        rows = list(zip_longest(*(as_list(dig(table, name)) for name in names))) if table else []
        # Nothing comes before an echoed prompt's first token, so it has no logprob.
        if rows and rows[0][1] is None and text.startswith(first := as_text(rows[0][0])):
            self.text(first)
            text = text.removeprefix(first)
        self.text(text, read_logprobs([_as_in_chat(*row) for row in rows]) if rows else ())


def _as_in_chat(token: object, logprob: object, others: object) -> Json:
    alternatives = [{"token": name, "logprob": value} for name, value in as_object(others).items()]
    return {"token": as_text(token), "logprob": logprob, "top_logprobs": alternatives}


COMPLETIONS = WireProtocol(
    title="OpenAI completions",
    build=build,
    parser=CompletionsParser,
    settings=(*BASIC_SETTINGS, *SAMPLING_SETTINGS, "logit_bias", "logprobs", "ignore_eos"),
    extras=("raw", "token_ids", "echo", "late_system"),
)
