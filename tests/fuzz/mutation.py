"""A mutator that changes whole values and lines, because a changed byte nearly always breaks the syntax."""

import random
import re

import atheris

VALUE = re.compile(rb'"(?:[^"\\\n]|\\.)*"(?!:)|-?\d[\d.]*|true|false|null|\{[^{}\n]*\}|\[[^\[\]\n]*\]')
NUMBERS = ["0", "1", "2", "-1", "0.5", "1e-300", "1e9", "1e14", "1e308", "1e999", "9" * 30, "9" * 5000]
TEXTS = ["", " ", r"\ud800", r"\u0000", r"\u001b[2J", r"\n", "[/a]", "<think>", "競走🏁", "~x", "a" * 300]
OTHERS = ["null", "true", "[]", "{}", "[[]]", "[null]", "nan", "inf", "2026-01-01"]
ODD_VALUES = [value.encode() for value in (*NUMBERS, *(f'"{text}"' for text in TEXTS), *OTHERS)]


def mutate(data, max_size, seed):
    rng, values, lines = random.Random(seed), list(VALUE.finditer(data)), data.splitlines(keepends=True)
    roll = rng.random()
    if values and roll < 0.6:
        old = rng.choice(values)
        new = rng.choice(ODD_VALUES) if rng.random() < 0.75 else rng.choice(values)[0]
        return (data[: old.start()] + new + data[old.end() :])[:max_size]
    if len(lines) > 1 and roll < 0.8:
        line = lines.pop(rng.randrange(len(lines)))
        for _ in range(rng.randrange(3)):
            lines.insert(rng.randrange(len(lines) + 1), line)
        return b"".join(lines)[:max_size]
    return atheris.Mutate(data, max_size)
