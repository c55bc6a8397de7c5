"""Tells which tool call each streamed fragment belongs to."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .json_fields import try_json


@dataclass
class _Call:
    index: int
    name: str = ""
    id: object = None
    arguments: list[str] = field(default_factory=list)
    named_again: bool = False
    """Its name came again after its last arguments, which may begin another call to the same tool."""

    def is_over(self, name: str, arguments: str, call_id: object) -> bool:
        if name and self.name and (name != self.name or (call_id and self.id and call_id != self.id)):
            return True
        # Some servers repeat the name on every fragment, so only a second set of arguments is a second call.
        return bool(name or self.named_again) and arguments.lstrip().startswith("{") and self._is_whole()

    def _is_whole(self) -> bool:
        closed = self.arguments and self.arguments[-1].rstrip().endswith("}")
        return bool(closed) and try_json("".join(self.arguments)) is not None


class ToolCalls:
    """Numbers calls from 0. A server's own key is not enough: some give every call the same one, or none."""

    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[Hashable, _Call] = {}

    def place(self, key: Hashable, name: str, arguments: str, call_id: object) -> tuple[int, str]:
        """The number of the fragment's call, and the call's name if this fragment is the first to give it."""
        call = self._latest.get(key)
        if call is None or call.is_over(name, arguments, call_id):
            name = name or (call.name if call else "")
            call = self._latest[key] = _Call(self.count)
            self.count += 1
        if arguments.strip():
            call.arguments.append(arguments)
            call.named_again = False
        elif name and call.name:
            call.named_again = True
        new_name = "" if call.name else name
        call.name, call.id = call.name or name, call.id or call_id
        return call.index, new_name
