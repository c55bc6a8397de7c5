"""Redacts secrets from everything that is shown or saved."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from operator import eq
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from . import events
from .errors import LaneError
from .events import Failure, LaneEvent, Reasoning, Text
from .lane import Emit

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(
    r"(key|(?<!eos_)(?<!bos_)token|secret|passw(or)?d|auth|authorization|credentials?|cookie|sig|signature)$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"(sk-|gsk_|csk-|xai-|hf_|pplx-|nvapi-|AIza|Bearer )[\w.-]{12,}")
_SCHEME = re.compile(r"^(Bearer|Basic|Token|Api-Key) +", re.IGNORECASE)
_QUERY_VALUE = re.compile(r"(?<=[?&])(?!(?:api-version|alt|deployment|model)=)([^=&#]*=)?([^&#]+)")
_USER_INFO = re.compile(r"(?<=://)[^/]*@")

# Text that matches this many leading characters of a secret is redacted, even if the rest is missing.
_PREFIX_CHARS = 12
# Shorter secrets are placeholders such as "EMPTY", and redacting those would corrupt normal answers.
_SHORTEST_REAL_KEY = 8


def redact_url(url: str) -> str:
    address, mark, query = _USER_INFO.sub(f"{HIDDEN}@", url).partition("?")
    return address + _QUERY_VALUE.sub(lambda found: (found[1] or "") + HIDDEN, mark + query)


def redact_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return dict.fromkeys(headers, HIDDEN)


def map_strings(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Copies a JSON value, replacing each string with `change(field_name, string)`."""
    if isinstance(value, dict):
        return {key: map_strings(item, change, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change, name) for item in value]
    return change(name, value) if isinstance(value, str) else value


def redact_json(value: Any) -> Any:
    """Redacts each string that looks like a secret, by its field name or its format."""
    return map_strings(value, lambda name, text: HIDDEN if _is_secret(name, text) else text)


def named_strings(value: Any) -> list[tuple[str, str]]:
    """Each string in a JSON value, after the name of its field."""
    found: list[tuple[str, str]] = []
    map_strings(value, lambda name, text: found.append((name, text)) or text)
    return found


def secrets_in_json(value: Any) -> list[str]:
    return [_SCHEME.sub("", text) for name, text in named_strings(value) if _is_secret(name, text)]


def secrets_in_url(url: str) -> Iterator[str]:
    _, mark, query = url.partition("?")
    for name, value in _QUERY_VALUE.findall(mark + query):
        if len(value) >= _SHORTEST_REAL_KEY or _SECRET_NAME.search(name.rstrip("=")):
            yield from {value, unquote(value)}


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.fullmatch(value))


class Redactor:
    """Redacts known secrets in the events of one reply, even when a secret is split across chunks."""

    def __init__(self, secrets: Iterable[str]) -> None:
        known = set(filter(None, secrets))
        self._keys = {secret: secret[:_PREFIX_CHARS] for secret in known if len(secret) >= _SHORTEST_REAL_KEY}
        self._placeholders = known - self._keys.keys()
        self._longest = max(map(len, self._keys), default=0)
        self._recent = ""

    def wrap(self, emit: Emit) -> Emit:
        return lambda at, event: emit(at, self.event(event))

    @contextmanager
    def on_failures(self) -> Iterator[None]:
        try:
            yield
        except LaneError as error:
            raise LaneError(self.failure(error.failure)) from None

    def event(self, event: LaneEvent) -> LaneEvent:
        match event:
            case Text() | Reasoning():
                if self._keys and (text := self._mask_chunk(event.text)) != event.text:
                    no_logprobs = {"logprobs": ()} if isinstance(event, Text) else {}  # They repeat the text.
                    return replace(event, text=text, **no_logprobs)
            case events.ToolCall() if self._keys:
                name, arguments = self._mask(event.name), self._mask_chunk(event.arguments)
                return replace(event, name=name, arguments=arguments)
            case Failure():
                return self.failure(event)
            case events.Retrying():
                return replace(event, cause=self.text(event.cause))
            case events.Note():
                return events.Note(self.text(event.text))
            case events.Heard():
                return events.Heard(self._mask(event.text))
            case events.Identified():
                return events.Identified(self._mask_excerpt(event.response_id))
            case events.ServedBy():
                return events.ServedBy(self._mask_excerpt(event.model))
            case events.Facts():
                return events.Facts(map_strings(event.values, lambda _, text: self._mask_excerpt(text)))
            case events.Ready() | events.Adapted():
                return replace(event, request=map_strings(event.request, lambda _, text: self._mask(text)))
        return event

    def failure(self, failure: Failure) -> Failure:
        message, code = self.text(failure.message), failure.code and self.text(failure.code)
        return replace(failure, message=message, advice=self._mask(failure.advice), code=code)

    def text(self, text: str) -> str:
        for placeholder in self._placeholders:
            text = re.sub(rf"(?<!\w){re.escape(placeholder)}(?!\w)", HIDDEN, text)
        return self._mask_excerpt(text)

    def _mask_excerpt(self, text: str) -> str:
        """A cut may leave too little of a secret to recognise, so whatever could begin one is cut too."""
        text = self._mask(text)
        if "…" in text and (prefixes := [*self._keys.values(), *self._placeholders]):
            starts = (re.escape(each[: end + 1]) for each in prefixes for end in range(len(each)))
            return re.sub(f"(?:{'|'.join(starts)})…", "…", text)
        return text

    def _mask_chunk(self, text: str) -> str:
        """Redacts a split secret from where it is recognised: buffering chunks would distort their timing."""
        before = self._recent
        self._recent = (before + text)[-self._longest :]
        return self._mask(before + text, len(before))

    def _mask(self, text: str, start: int = 0) -> str:
        spans: list[tuple[int, int]] = []
        for secret, prefix in self._keys.items():
            found = text.find(prefix)
            while found >= 0:
                end = found + sum(takewhile(bool, map(eq, secret, text[found : found + len(secret)])))
                spans.append((found, end))
                found = text.find(prefix, end)
        pieces: list[str] = []
        for found, end in sorted(spans):
            if end > start and start < len(text):
                pieces += [text[start:found], HIDDEN]
                start = end
        return "".join(pieces) + text[start:]
