"""Tells which tool call each streamed fragment belongs to, and how much of the fragment is new."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .json_fields import try_json


class Nth(NamedTuple):
    """The key of a call in a closing list of all the reply's calls."""

    position: int


@dataclass
class _Call:
    index: int
    name: str = ""
    id: str = ""
    arguments: list[str] = field(default_factory=list)
    size: int = 0
    had_placeholder: bool = False
    """Its arguments came as `{}`. That is the same as none, and the real ones may follow."""
    doubted: list[str] = field(default_factory=list)
    """Fragments that are held back, because they may only send the arguments again."""
    named_again: bool = False
    """Its name came again after its last arguments, which may begin another call to the same tool."""

    def is_other(self, name: str, call_id: str) -> bool:
        return bool(name and self.name and (name != self.name or (call_id and self.id not in ("", call_id))))

    def is_over(self, name: str, arguments: str) -> bool:
        # Some servers repeat the name on every fragment, so only a second set of arguments is a second call.
        if not ((name or self.named_again) and arguments.lstrip().startswith("{")):
            return False
        if not self.arguments:
            return self.had_placeholder and not self.id
        if not self._seems_closed() or (value := self.value()) is None:
            return False
        return not (self.id and try_json(arguments) in (value, {}))

    def value(self) -> object:
        return try_json("".join(self.arguments) or "{}")

    def add(self, fragment: str) -> str:
        """Takes a fragment, and returns it unless it is dropped or held back."""
        if not self.arguments and _is_empty(fragment):
            self.had_placeholder = True
        elif self.doubted or (self.arguments and self._may_restart(fragment)):
            self.doubted += filter(None, [fragment])
        elif self.arguments or fragment.strip():
            self.arguments += filter(None, [fragment])
            self.size += len(fragment)
            return fragment
        return ""

    def complete(self, whole: str) -> str:
        """Takes the arguments from a closing event, and returns what was not streamed."""
        sent = "".join(self.arguments)
        if not whole.startswith(sent) or not whole:
            return ""
        rest, self.doubted = whole.removeprefix(sent), []
        if not sent:
            return self.add(rest)
        self.arguments, self.size = [whole], len(whole)
        return rest

    def settle(self) -> str:
        """What the held fragments add, now that no more will come."""
        sent, held, last = "".join(self.arguments), "".join(self.doubted), self.doubted[-1]
        if try_json(sent + held) is not None:
            return self.complete(sent + held)
        if last.startswith(sent):
            return self.complete(last)
        value = try_json(sent)
        repeats = value is not None and (try_json(held) in (value, {}) or try_json(last) == value)
        return self.complete(sent if repeats else sent + held)

    def _seems_closed(self) -> bool:
        return self.arguments[-1].rstrip().endswith("}")

    def _may_restart(self, fragment: str) -> bool:
        if not fragment.lstrip().startswith("{"):
            return False
        grown = len(fragment) >= self.size and fragment.startswith("".join(self.arguments))
        return grown or self._seems_closed()


def _is_empty(arguments: str) -> bool:
    return arguments.strip() in ("{}", "{ }")


class ToolCalls:
    """Numbers calls from 0. A server's own key is not enough: some give every call the same one, or none."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._latest: dict[Hashable, _Call] = {}
        self._by_id: dict[tuple[str, str], _Call] = {}
        self._in_doubt: dict[int, _Call] = {}

    def __len__(self) -> int:
        return len(self._calls)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(call.id for call in self._calls)

    def place(
        self, key: Hashable, name: str, arguments: str, call_id: str, closing: bool
    ) -> tuple[int, str, str]:
        """The number of the fragment's call, and what it adds to that call's name and arguments."""
        same = self._by_id.get((call_id, name)) if call_id else None
        value = try_json(arguments) if same and arguments.rstrip().endswith("}") else None
        if same and value is not None and value == same.value():
            return same.index, "", ""
        if isinstance(key, Nth):
            call = same or (self._calls[key.position] if key.position < len(self) else None)
            call_id = "" if call else call_id  # A gateway may make up new ones for the list.
        elif (call := self._latest.get(key)) and call.named_again and not call.id:
            closing = False  # It may close a second call, which was opened under the same key.
        if not call or call.is_other(name, call_id) or (not closing and call.is_over(name, arguments)):
            name = name or (call.name if call else "")
            call = self._latest[key] = _Call(len(self))
            self._calls.append(call)
        if arguments.strip():
            call.named_again = False
        elif name and call.name and not closing:
            call.named_again = True
        new_name = "" if call.name else name
        call.name, call.id = call.name or name, call.id or call_id
        self._by_id[call.id, call.name] = call
        new_arguments = call.complete(arguments) if closing else call.add(arguments)
        if call.doubted:
            self._in_doubt[call.index] = call
        return call.index, new_name, new_arguments

    def settle(self) -> Iterator[tuple[int, str]]:
        """Each call's number with the arguments that were held back and prove to be new."""
        calls, self._in_doubt = self._in_doubt, {}
        return ((index, call.settle()) for index, call in calls.items() if call.doubted)
