"""Limits on what is accepted from users and servers. Each is far above real use."""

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

MAX_LANES = 128
MAX_ROUNDS = 10_000
MAX_IN_FLIGHT = 10_000
"""Concurrent requests per lane in a load test."""
