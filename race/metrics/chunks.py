"""`Chunks`: when the pieces of a reply arrived, and how much each held."""

from bisect import bisect_right

from ...providers.events import Content

# Readers notice a pause from about here, and no steady stream comes near it.
STALL_S = 1.0
# Chunks that all come within this time are one burst, which says nothing of their pace.
_ONE_BURST_S = 0.005
_BACK_TO_BACK_S = 0.001


class Chunks:
    """Arrival times with running sums, so that a rate over any stretch is two look-ups."""

    def __init__(self) -> None:
        self.at: list[float] = []
        self.characters: list[int] = []
        self.tokens: list[int] = []
        self.exact = True
        """Every chunk said how many tokens it held."""
        self.utf8_bytes = 0
        self.stalls: list[tuple[float, float]] = []
        """The start and end of each stall."""

    def __len__(self) -> int:
        return len(self.at)

    def add(self, at: float, content: Content, text: str) -> None:
        if content.tokens is None:
            self.exact = False
        self.utf8_bytes += len(text) if text.isascii() else len(text.encode())
        if not self.at:
            self.at, self.characters, self.tokens = [at], [len(text)], [content.tokens or 0]
        elif content.joined and at == self.at[-1]:
            self.characters[-1] += len(text)
            self.tokens[-1] += content.tokens or 0
        else:
            if at - self.at[-1] >= STALL_S:
                self.stalls.append((self.at[-1], at))
            self.at.append(at)
            self.characters.append(self.characters[-1] + len(text))
            self.tokens.append(self.tokens[-1] + (content.tokens or 0))

    def paced_part(self) -> tuple[int, float] | None:
        """The first burst's last chunk, and the seconds from there to the end. None if too short to time.

        A gateway may hold many events back and flush them together, so the first burst only starts the clock.
        """
        if not self.at:
            return None
        last = bisect_right(self.at, self.at[0] + _ONE_BURST_S) - 1
        first = next((n for n in range(last) if self.at[n + 1] - self.at[n] > _BACK_TO_BACK_S), last)
        seconds = self.at[-1] - self.at[first]
        return (first, seconds) if seconds >= _ONE_BURST_S else None
