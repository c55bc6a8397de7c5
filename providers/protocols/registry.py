"""The protocol behind each API of each family of vendors."""

from ..vendors.table import Family
from .anthropic import ANTHROPIC
from .base.http import WireProtocol
from .bedrock import BEDROCK
from .cloudflare import CLOUDFLARE
from .cohere import COHERE, COHERE_EMBED, COHERE_V1
from .gemini import GEMINI
from .ollama import OLLAMA, OLLAMA_EMBED, OLLAMA_GENERATE
from .openai_chat import CHAT
from .openai_completions import COMPLETIONS
from .openai_embeddings import EMBEDDINGS
from .openai_responses import RESPONSES

PROTOCOLS: dict[tuple[Family, str], WireProtocol] = {
    ("openai", "chat"): CHAT,
    ("openai", "responses"): RESPONSES,
    ("openai", "completions"): COMPLETIONS,
    ("openai", "embeddings"): EMBEDDINGS,
    ("anthropic", "chat"): ANTHROPIC,
    ("gemini", "chat"): GEMINI,
    ("cohere", "chat"): COHERE,
    ("cohere", "v1"): COHERE_V1,
    ("cohere", "embeddings"): COHERE_EMBED,
    ("cloudflare", "chat"): CLOUDFLARE,
    ("ollama", "chat"): OLLAMA,
    ("ollama", "completions"): OLLAMA_GENERATE,
    ("ollama", "embeddings"): OLLAMA_EMBED,
    ("bedrock", "chat"): BEDROCK,
}
