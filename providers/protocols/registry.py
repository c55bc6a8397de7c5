"""The registry of wire protocols. To add one, write its module in this folder and add a row here.

Rows name their module instead of importing it, because every start-up reads this table to resolve its lanes.
"""

from importlib import import_module
from typing import Any

# Keyed by (family, API). A vendor's `protocol` names a family, and a lane's `/api` picks one of its APIs.
# List a family's most widely supported API first: it is the default on servers other than the vendor's own.
# A row names a `WireProtocol`, or for one of `WEBSOCKET_APIS` a subclass of `RealtimeProtocol`.
REGISTRY = {
    ("openai", "chat"): "openai_chat.CHAT",
    ("openai", "responses"): "openai_responses.RESPONSES",
    ("openai", "completions"): "openai_completions.COMPLETIONS",
    ("openai", "embeddings"): "openai_embeddings.EMBEDDINGS",
    ("anthropic", "chat"): "anthropic.ANTHROPIC",
    ("gemini", "chat"): "gemini.GEMINI",
    ("cohere", "chat"): "cohere.COHERE",
    ("cohere", "v1"): "cohere.COHERE_V1",
    ("cohere", "embeddings"): "cohere.COHERE_EMBED",
    ("cloudflare", "chat"): "cloudflare.CLOUDFLARE",
    ("ollama", "chat"): "ollama.OLLAMA",
    ("ollama", "completions"): "ollama.OLLAMA_GENERATE",
    ("ollama", "embeddings"): "ollama.OLLAMA_EMBED",
    ("bedrock", "chat"): "bedrock.BEDROCK",
    ("openai", "realtime"): "openai_realtime.Realtime",
    ("openai", "live"): "openai_live.GptLive",
    ("gemini", "live"): "gemini_live.Live",
}
WEBSOCKET_APIS = {"realtime", "live"}


def apis_of(family: str) -> list[str]:
    return [api for row_family, api in REGISTRY if row_family == family]


def load_protocol(family: str, api: str) -> Any:
    module, name = REGISTRY[family, api].split(".")
    return getattr(import_module(f".{module}", __package__), name)


def http_protocols() -> dict[tuple[str, str], Any]:
    return {key: load_protocol(*key) for key in REGISTRY if key[1] not in WEBSOCKET_APIS}
