"""Reads a server's token counts, and checks them against each other, and against the reply that came."""

from typing import Any

from msgspec.structs import asdict, replace

from ....common.limits import RUNAWAY_CHARACTERS_PER_TOKEN
from ...events import Usage
from .json_fields import as_amount, dig

# No tokenizer averages this many over a reply of real text.
_MOST_BYTES_PER_TOKEN = 12
# Far more than any model reads or writes at once. A count of -1 that has wrapped round is larger still.
MOST_TOKENS = 10**9


def first_count(*values: Any) -> int | None:
    """The first count that is not zero, or else zero: a gateway fills the fields that it does not use."""
    count = None
    for value in values:
        if value is not None and (number := as_amount(value)) is not None and (count := int(number)):
            break
    return count


def sum_counts(*values: Any) -> int | None:
    counts = [count for count in map(first_count, values) if count is not None]
    return sum(counts) if counts else None


def count_where(rows: Any, count: str, **wanted: str) -> int | None:
    """Sums a count over the rows of a breakdown that have the wanted values."""
    listed = rows if type(rows) is list else ()
    return sum_counts(
        *(dig(row, count) for row in listed if all(dig(row, k) == v for k, v in wanted.items()))
    )


def priced_tier(*names: Any) -> str | None:
    """The first of these names for a service tier that has prices of its own."""
    tiers = (name.lower().removeprefix("on_demand_") for name in names if type(name) is str)
    return next((tier for tier in tiers if tier in ("flex", "priority", "fast", "ultrafast")), None)


def too_few(tokens: int, chunks: int, size: int) -> bool:
    """Whether text of this size, which came in this many chunks, must have taken more tokens."""
    return tokens * (_MOST_BYTES_PER_TOKEN if tokens * 2 < chunks else RUNAWAY_CHARACTERS_PER_TOKEN) < size


def with_parts_left_out(usage: Usage, total_tokens: Any) -> Usage:
    """Adds the reasoning or the cache to the two main counts, where the server counts them apart."""
    read, made, reasoning = usage.input_tokens, usage.output_tokens, usage.reasoning_tokens
    cache = (usage.cached_tokens or 0, usage.cache_write_tokens or 0)
    missing = (first_count(total_tokens) or 0) - (read or 0) - (made or 0)
    # The total shows that a part was left out, and so does a part that is larger than its whole.
    in_total = missing > 0 and missing in (sum(cache), sum(cache) + (reasoning or 0)) and missing != reasoning
    if read is not None and (in_total or max(cache) > read):
        read, missing = read + sum(cache), missing - sum(cache)
    if missing > 0 and (read or missing == reasoning):
        made, reasoning = (made or 0) + missing, reasoning or (missing if made else None)
    elif made and reasoning and reasoning > made:
        made += reasoning
    return replace(usage, input_tokens=read, output_tokens=made, reasoning_tokens=reasoning)


def merged_counts(earlier: Usage, later: Usage) -> Usage:
    """The counts so far. A zero erases no count, and no request is read in zero tokens."""
    changes: dict[str, Any] = {}
    for name, count in asdict(later).items():
        if count is None or (type(count) is int and count > MOST_TOKENS):
            continue
        if count or not (getattr(earlier, name) or name in ("input_tokens", "billed_input_tokens")):
            changes[name] = count
    return replace(earlier, **changes)
