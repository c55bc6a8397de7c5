"""The registry of wire protocols. To add one, write its module in this folder and add a row here.

Rows name their module instead of importing it, because every start-up reads this table to resolve its lanes.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Row(NamedTuple):
    module: str
    name: str
    """The module's `WireProtocol`, or for a WebSocket its `RealtimeProtocol` subclass."""
    websocket: bool = False


# Keyed by (family, API). A vendor's `protocol` names a family, and a lane's `/api` picks one of its APIs.
# List a family's most widely supported API first: it is the default on servers other than the vendor's own.
# Never use one API name for both HTTP and WebSocket, because the name alone decides a lane's transport.
REGISTRY = {
    ("openai", "chat"): Row("openai_chat", "CHAT"),
    ("openai", "responses"): Row("openai_responses", "RESPONSES"),
    ("openai", "completions"): Row("openai_completions", "COMPLETIONS"),
    ("openai", "embeddings"): Row("openai_embeddings", "EMBEDDINGS"),
    ("anthropic", "chat"): Row("anthropic", "ANTHROPIC"),
    ("gemini", "chat"): Row("gemini", "GEMINI"),
    ("cohere", "chat"): Row("cohere", "COHERE"),
    ("cohere", "v1"): Row("cohere", "COHERE_V1"),
    ("cohere", "embeddings"): Row("cohere", "COHERE_EMBED"),
    ("cloudflare", "chat"): Row("cloudflare", "CLOUDFLARE"),
    ("ollama", "chat"): Row("ollama", "OLLAMA"),
    ("ollama", "completions"): Row("ollama", "OLLAMA_GENERATE"),
    ("ollama", "embeddings"): Row("ollama", "OLLAMA_EMBED"),
    ("bedrock", "chat"): Row("bedrock", "BEDROCK"),
    ("openai", "realtime"): Row("openai_realtime", "Realtime", websocket=True),
    ("openai", "live"): Row("openai_live", "GptLive", websocket=True),
    ("gemini", "live"): Row("gemini_live", "Live", websocket=True),
}
WEBSOCKET_APIS = {api for (_, api), row in REGISTRY.items() if row.websocket}


def apis_of(family: str) -> list[str]:
    return [api for row_family, api in REGISTRY if row_family == family]


def load_protocol(family: str, api: str) -> Any:
    row = REGISTRY[family, api]
    return getattr(import_module(f".{row.module}", __package__), row.name)


def http_protocols() -> dict[tuple[str, str], Any]:
    """Loads every HTTP protocol."""
    return {key: load_protocol(*key) for key, row in REGISTRY.items() if not row.websocket}
