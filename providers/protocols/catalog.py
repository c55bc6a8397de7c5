"""The protocol behind each API of each family of vendors."""

from ..presets import Family
from .openai_chat import CHAT
from .wire import WireProtocol

PROTOCOLS: dict[tuple[Family, str], WireProtocol] = {
    ("openai", "chat"): CHAT,
}
