"""The items that make up a reply in OpenAI's Responses and Realtime APIs.

A text or a call is streamed in deltas, and then given whole by up to four closing events. A gateway may
send any few of these.
"""

from collections.abc import Hashable
from typing import Any

from .base.counts import first_count
from .base.json_fields import Json, as_object, as_objects, as_text
from .base.parser import Parser
from .base.repeats import StreamedText
from .base.tool_calls import Nth
from .openai_chat import read_logprobs

# For each name of a part, in events or in an item: the kind of text, and the field that holds it whole.
_PARTS = {
    "text": ("text", "text"),
    "refusal": ("refusal", "refusal"),
    "audio": ("transcript", "transcript"),
    "audio_transcript": ("transcript", "transcript"),
    "reasoning_text": ("reasoning", "text"),
    "reasoning_summary_text": ("summary", "text"),
    "summary_text": ("summary", "text"),
}


class OutputItemsParser(Parser):
    def start(self) -> None:
        super().start()
        reasoning = StreamedText()  # Gateways stream it as one kind, and close it as the other.
        self._streamed = {kind: StreamedText() for kind in ("text", "refusal", "transcript")}
        self._streamed |= {"reasoning": reasoning, "summary": reasoning}
        self._closed: set[Hashable] = set()
        self._in_commentary = self._has_final_text = False

    def call_key(self, message: Json) -> Hashable:
        """What every event of one call has in common."""
        return first_count(message.get("output_index"))

    def read_item_event(self, kind: str, message: Json) -> None:
        """Reads an event about an item, and passes over any other."""
        # Realtime's beta uses the same names without "output_".
        match kind.removeprefix("response.").removeprefix("output_").split("."):
            case [part, "delta"] if part in _PARTS and part != "audio":
                self.read_delta(_PARTS[part][0], message)
            case [part, "done"] if part in _PARTS:
                self._close_part(part, message, kind, _position(message))
            case ["content_part" | "reasoning_summary_part", "done"]:
                part = as_object(message.get("part"))
                self._close_part(part.get("type"), part, kind, _position(message))
            case ["function_call_arguments", "delta"]:
                self.tool_call(self.call_key(message), message.get("name"), message.get("delta"))
            case ["function_call_arguments", "done"]:
                self._read_call(self.call_key(message), message, closing=True)
            case ["item", "added"]:
                item = as_object(message.get("item"))
                self._in_commentary = item.get("phase") == "commentary"
                if item.get("type") == "function_call":
                    self._read_call(self.call_key(message), item, closing=False)
            case ["item", "done"]:
                item = as_object(message.get("item"))
                self._close_item(item, kind, _position(message), self.call_key(message))

    def read_delta(self, kind: str, message: Json) -> None:
        self._say(kind, self._streamed[kind].add(message.get("delta")), message.get("logprobs"))

    def read_output(self, response: Json) -> None:
        """Reads the list of all items, with which a response ends."""
        calls = 0
        for position, item in enumerate(as_objects(response.get("output"))):
            self._close_item(item, "output", position, Nth(calls))
            calls += item.get("type") == "function_call"

    def _close_item(self, item: Json, series: str, position: Hashable, call_key: Hashable) -> None:
        if item.get("type") == "function_call":
            self._read_call(call_key, item, closing=True)
        elif item.get("type") in ("message", "reasoning"):
            commentary = item.get("phase") == "commentary"
            if commentary and series != "output" and not (self._in_commentary or self._has_final_text):
                self.text_was_reasoning()  # Its phase was not known while it streamed.
            self._in_commentary = commentary
            for number, part in enumerate(as_objects(item.get("summary")) + as_objects(item.get("content"))):
                name = part.get("type")
                if item["type"] == "reasoning" and name != "summary_text":
                    name = "reasoning_text"
                self._close_part(name, part, series, (position, number))
            self._in_commentary = False
            self._has_final_text |= item["type"] == "message" and not commentary
            if item["type"] == "reasoning" and not self.reasoned:
                self.hidden_reasoning()

    def _close_part(self, name: Any, part: Json, series: str, position: Hashable) -> None:
        kind, field = _PARTS.get(as_text(name).removeprefix("output_"), ("", ""))
        if kind and (whole := as_text(part.get(field))) and (series, position, whole) not in self._closed:
            self._closed.add((series, position, whole))
            self._say(kind, self._streamed[kind].rest_of(whole, (series, kind)))

    def _say(self, kind: str, text: str, logprobs: Any = None) -> None:
        if kind == "text" and not self._in_commentary:
            self.text(text, read_logprobs(logprobs) if logprobs else ())
        elif kind == "transcript":
            self.answer(text)
        elif kind == "refusal":
            self.refusal(text)
        else:
            self.reasoning(text, summary=kind == "summary")

    def _read_call(self, key: Hashable, call: Json, closing: bool) -> None:
        self.tool_call(key, call.get("name"), call.get("arguments"), call.get("call_id"), closing)


def _position(message: Json) -> Hashable:
    return tuple(first_count(message.get(f"{each}_index")) for each in ("output", "content", "summary"))
