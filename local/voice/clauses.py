"""Cuts a streaming reply into pieces that can be spoken while the rest is still being written."""

import re

# The listener is waiting for the first, and each one plays for long enough to make a longer one.
MOST_WORDS = (4, 7, 12, 20, 30)
FEWEST_WORDS = 3

# A word is whole once something follows it. Scripts without spaces have only their punctuation.
_WORD = re.compile(r"\s*(\S*?[。！？，；]|\S+(?=\s)|\S{40})(\s*\n)?")
_PAUSE = re.compile(r"""[,;:.!?…—]["'”’)]*$""")
_FULL_STOP = re.compile(r"""([.!?…]["'”’)]*|[。！？，；])$""")
_NO_STOP = re.compile(r"(\d{1,2}|[A-Z]|Mrs?|Ms|Dr|St|vs|e\.g|i\.e)\.")
# Piper would read Markdown's marks aloud, and take [[…]] for phonemes.
_UNSPOKEN = re.compile(r"[*_#`~|\[\]\x00-\x08\x0e-\x1f]")


class Clauses:
    def __init__(self) -> None:
        self._unread = ""
        self._words: list[str] = []
        self._count = 0

    def feed(self, text: str) -> list[str]:
        self._unread += _UNSPOKEN.sub(" ", text)
        clauses: list[str] = []
        while found := _WORD.match(self._unread):
            self._unread = self._unread[found.end() :]
            self._words.append(found[1])
            if found[2] or self._ends_clause(found[1]):
                clauses += self._take()
        return clauses

    def finish(self) -> list[str]:
        return self.feed(" ") + self._take()

    def _ends_clause(self, word: str) -> bool:
        if len(self._words) >= MOST_WORDS[min(self._count, len(MOST_WORDS) - 1)]:
            return True
        if _NO_STOP.fullmatch(word):
            return False
        return bool(_FULL_STOP.search(word) or (len(self._words) >= FEWEST_WORDS and _PAUSE.search(word)))

    def _take(self) -> list[str]:
        clause, self._words = " ".join(self._words), []
        if not any(map(str.isalnum, clause)):
            return []
        self._count += 1
        return [clause]
