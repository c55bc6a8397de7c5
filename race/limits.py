"""Set well above real use, so that a slip is refused at once instead of filling the memory."""

MAX_LANES = 128
MAX_ROUNDS = 10_000
MAX_IN_FLIGHT = 10_000
"""Open requests for one lane of a load test."""
