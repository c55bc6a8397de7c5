"""Splits a streaming reply into clauses that can be spoken while the rest is still being generated."""

import re

# Per clause. The first is short because the user is waiting, and each plays long enough to prepare the next.
MAX_WORDS = (4, 7, 12, 20, 30)
MIN_WORDS = 3

# A word is complete once something follows it. Scripts without spaces are split at punctuation.
_WORD = re.compile(r"\s*(\S*?[。！？，；]|\S+(?=\s)|\S{40})(\s*\n)?")
_PAUSE = re.compile(r"""[,;:.!?…—]["'”’)]*$""")
_FULL_STOP = re.compile(r"""([.!?…]["'”’)]*|[。！？，；])$""")
_ABBREVIATION = re.compile(r"(\d{1,2}|[A-Z]|Mrs?|Ms|Dr|St|vs|e\.g|i\.e)\.")
# Piper would read Markdown symbols aloud, and treat [[…]] as phonemes.
_UNSPOKEN = re.compile(r"[*_#`~|\[\]\x00-\x08\x0e-\x1f]")


class ClauseSplitter:
    def __init__(self) -> None:
        self._buffer = ""
        self._words: list[str] = []
        self._count = 0

    def feed(self, text: str) -> list[str]:
        self._buffer += _UNSPOKEN.sub(" ", text)
        clauses: list[str] = []
        while found := _WORD.match(self._buffer):
            self._buffer = self._buffer[found.end() :]
            self._words.append(found[1])
            if found[2] or self._ends_clause(found[1]):
                clauses += self._flush()
        return clauses

    def finish(self) -> list[str]:
        return self.feed(" ") + self._flush()

    def _ends_clause(self, word: str) -> bool:
        if len(self._words) >= MAX_WORDS[min(self._count, len(MAX_WORDS) - 1)]:
            return True
        if _ABBREVIATION.fullmatch(word):
            return False
        return bool(_FULL_STOP.search(word) or (len(self._words) >= MIN_WORDS and _PAUSE.search(word)))

    def _flush(self) -> list[str]:
        clause, self._words = " ".join(self._words), []
        if not any(map(str.isalnum, clause)):
            return []
        self._count += 1
        return [clause]
