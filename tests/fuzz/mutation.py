"""Changes whole values and lines. A changed byte nearly always breaks the syntax, and gets no further."""

import random
import re

import atheris

VALUE = re.compile(rb'"(?:[^"\\\n]|\\.)*"(?!:)|-?\d[\d.]*|true|false|null|\{[^{}\n]*\}|\[[^\[\]\n]*\]')
NUMBERS = ["0", "1", "2", "-1", "0.5", "1e-300", "1e9", "1e14", "1e308", "1e999", "9" * 30, "9" * 5000]
TEXTS = ["", " ", r"\ud800", r"\u0000", r"\u001b[2J", r"\n", "[/a]", "<think>", "競走🏁", "~x", "a" * 300]
OTHERS = ["null", "true", "[]", "{}", "[[]]", "[null]", "nan", "inf", "2026-01-01"]
ODD_VALUES = [value.encode() for value in (*NUMBERS, *(f'"{text}"' for text in TEXTS), *OTHERS)]


def mutate(data, most, seed):
    dice, values, lines = random.Random(seed), list(VALUE.finditer(data)), data.splitlines(keepends=True)
    way = dice.random()
    if values and way < 0.6:
        old = dice.choice(values)
        new = dice.choice(ODD_VALUES) if dice.random() < 0.75 else dice.choice(values)[0]
        return (data[: old.start()] + new + data[old.end() :])[:most]
    if len(lines) > 1 and way < 0.8:
        line = lines.pop(dice.randrange(len(lines)))
        for _ in range(dice.randrange(3)):
            lines.insert(dice.randrange(len(lines) + 1), line)
        return b"".join(lines)[:most]
    return atheris.Mutate(data, most)
