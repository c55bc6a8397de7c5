"""Small pieces of the messages that every layer writes."""


def excerpt(text: str, length: int = 120) -> str:
    words = " ".join(text[: length * 20].split())
    return words if len(words) <= length else f"{words[:length]}…"


def first_line(text: object) -> str:
    return str(text).strip().partition("\n")[0].strip()


def last_line(text: object) -> str:
    return str(text).strip().rpartition("\n")[2].strip()


def size(count: float) -> str:
    if count < 1e6:
        return f"{count / 1e3:.0f} kB"
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
