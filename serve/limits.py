"""The server's limits on request size, concurrency and shutdown time."""

from ..common.limits import MB

MAX_BODY_BYTES = 16 * MB
MAX_CHOICES = 16
"""The limit on `n` times the number of prompts."""
MAX_EMBEDDING_INPUTS = 2048
MAX_STOP_STRINGS = 16
MAX_STOP_CHARACTERS = 1000
REMOTE_CONCURRENCY = 64
"""The most requests in flight on one remote lane. A local lane runs one at a time."""
MAX_UNSENT_EVENTS = 256
"""A remote lane pauses when its client is this far behind."""
SHUTDOWN_GRACE_S = 5.0
