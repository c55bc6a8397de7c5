"""Two servers that all these tests share: one of real local models, and one of remote lanes."""

import pytest
import upstream
from local_lanes import REAL_CHAT_MODEL
from loopback import loopback
from serving import serving


@pytest.fixture(scope="session")
def real():
    """A server of real local models. They may still be loading, in which case early requests wait."""
    embedder = "local/embeddings:sentence-transformers/all-MiniLM-L6-v2"
    with serving(f"local:{REAL_CHAT_MODEL}", embedder, "--solo") as served:
        yield served


@pytest.fixture(scope="session")
def shared_provider():
    with loopback(upstream.answer) as server:
        yield server


@pytest.fixture
def provider(shared_provider):
    shared_provider.everything.clear()
    return shared_provider


@pytest.fixture(scope="session")
def remote(shared_provider):
    lanes = ["deepseek:parrot", "openai/completions:base", "openai/embeddings:vectors", "anthropic:claude-x"]
    with serving(
        *(f"{lane}@{shared_provider.url}" for lane in lanes),
        f"openai:any@{shared_provider.url}",
        *("--set", "1.key_env=UPSTREAM_KEY", "--set", "4.name=Claude é"),
        *("--allow-origin", "http://localhost:3000/"),
        UPSTREAM_KEY="sk-upstream-0123456789",
    ) as served:
        yield served
