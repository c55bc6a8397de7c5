"""Writes the tables in docs/providers.md from the code. Run this file to bring them up to date."""

import re
from pathlib import Path

from streamrace.providers.protocols.registry import REGISTRY, WEBSOCKET_APIS, load_protocol
from streamrace.providers.vendors.table import PRESETS, Vendor

PAGE = Path(__file__).resolve().parents[2] / "docs" / "providers.md"

# A new vendor or protocol is in none of these sets, so the page claims no check for it.
# protocols/test_recordings.py compares the first two with the recordings themselves.
RECORDED_VENDORS = {
    *("openai", "azure", "anthropic", "gemini", "vertex", "cohere", "cloudflare", "bedrock", "ollama"),
    *("groq", "cerebras", "together", "mistral", "deepseek", "openrouter", "xai", "perplexity"),
}
RECORDED_PROTOCOLS = {
    *(("openai", api) for api in ("chat", "responses", "embeddings")),
    *(("cohere", api) for api in ("chat", "v1", "embeddings")),
    *(("ollama", api) for api in ("chat", "completions")),
    *((family, "chat") for family in ("anthropic", "gemini", "cloudflare", "bedrock")),
}
RECORDED_WEBSOCKET_PROTOCOLS = {("openai", "realtime"), ("gemini", "live")}
# These mirror the two test_official_sdks.py files and test_real_ollama.py.
SDK_PROTOCOLS = RECORDED_PROTOCOLS | {("openai", "completions"), ("ollama", "embeddings")}
SDK_TYPED_PROTOCOLS = {("openai", "realtime"), ("openai", "live"), ("gemini", "live")}
SDK_VENDORS = {
    "openai",
    "azure",
    "anthropic",
    "gemini",
    "vertex",
    "cohere",
    "cloudflare",
    "bedrock",
    "ollama",
    "groq",
    "mistral",
}
SERVED_BY_OLLAMA = {
    *(("openai", api) for api in ("chat", "responses", "completions")),
    *(("ollama", api) for api in ("chat", "completions")),
    ("anthropic", "chat"),
}


def code(names, between=", "):
    return between.join(f"`{name}`" for name in names)


def table(heading, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def checked(**ways):
    return ", ".join(way.replace("_", " ") for way, done in ways.items() if done)


def address(vendor: Vendor):
    variables = [*vendor.base_url_env, *(name for names in vendor.blanks.values() for name in names)]
    return "<br>".join(filter(None, [code(filter(None, [vendor.base_url])), code(variables)]))


def vendors():
    rows = [
        [
            code([name, *vendor.aliases]),
            code(vendor.key_env + vendor.token_env)
            + (" (optional)" if vendor.key_env and not vendor.key_required else ""),
            address(vendor),
            checked(
                recordings=name in RECORDED_VENDORS,
                SDK=name in SDK_VENDORS,
                real_server=name in ("ollama", "llamacpp"),
            ),
        ]
        for name, vendor in PRESETS.items()
    ]
    return table(["provider", "key", "address, and its variables", "checked against"], rows)


def protocols():
    rows = []
    for key in REGISTRY:
        protocol = load_protocol(*key)
        rows.append(
            [
                protocol.title,
                code(["/".join(key)]),
                "audio" if key[1] in WEBSOCKET_APIS else ", ".join(protocol.attachments),
                checked(
                    recordings=key in RECORDED_PROTOCOLS | RECORDED_WEBSOCKET_PROTOCOLS,
                    SDK=key in SDK_PROTOCOLS,
                    SDK_types=key in SDK_TYPED_PROTOCOLS,
                    real_Ollama=key in SERVED_BY_OLLAMA,
                ),
            ]
        )
    return table(["protocol", "lane", "files", "checked against"], rows)


def up_to_date(page: str) -> str:
    tables = {"vendors": vendors(), "protocols": protocols()}
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{tables[found[2]]}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(up_to_date(PAGE.read_text("utf-8")), "utf-8")
