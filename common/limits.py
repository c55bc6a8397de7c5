"""Limits on what is accepted from users and servers. Each is far above real use."""

from contextlib import suppress

MB = 1_000_000

MAX_ATTACHMENT_BYTES = 50 * MB
MAX_TOOLS_BYTES = 5 * MB
MAX_TEXT_BYTES = 16 * MB
"""A prompt, or any file that may hold one."""
MAX_CASES_BYTES = 100 * MB
MAX_EVENT_BYTES = 16 * MB
"""One line, event or frame of a reply."""
MAX_REPLY_BYTES = 256 * MB
MAX_JSON_DEPTH = 100
RUNAWAY_CHARACTERS = 100_000
RUNAWAY_CHARACTERS_PER_TOKEN = 32
"""A reply is stopped at the sum of these. The first is room for servers that leave reasoning uncapped."""

MAX_LANES = 128
MAX_ROUNDS = 10_000
MAX_IN_FLIGHT = 10_000
"""Concurrent requests per lane in a load test."""

OPEN_FILES_ADVICE = "Raise the hard limit on open files (ulimit -Hn), or make fewer requests at once."


def allow_many_files() -> None:
    """Raises the limit on open files. It is often 256 or 1,024, and every connection takes one."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
