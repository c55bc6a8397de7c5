"""OpenAI's legacy text completions, which servers of base models still speak."""

from itertools import zip_longest
from typing import Any

from ..events import Logprob
from ..request import Request
from ..vendors.table import Vendor
from .base.http import BASIC_SETTINGS, SAMPLING_SETTINGS, HttpCall, WireProtocol, non_empty, transcript
from .base.json_fields import Json, as_list, as_number, as_object, as_text, dig
from .openai_chat import ChatParser, completion_fields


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
        self.text(text, tuple(filter(None, (_logprob(*row) for row in rows))))


def _logprob(token: Any, logprob: Any, others: Any) -> Logprob | None:
    if as_number(logprob) is None:
        return None
    top = ((name, float(value)) for name, value in as_object(others).items() if as_number(value) is not None)
    return Logprob(as_text(token), float(logprob), tuple(top))


COMPLETIONS = WireProtocol(
    title="OpenAI completions",
    build=build,
    parser=CompletionsParser,
    settings=(*BASIC_SETTINGS, *SAMPLING_SETTINGS, "logit_bias", "logprobs", "ignore_eos"),
    extras=("raw", "token_ids", "echo", "late_system"),
)
