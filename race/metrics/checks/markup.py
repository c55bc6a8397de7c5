"""Text as a reader sees it: without the marks of Markdown and LaTeX, and with one spelling of each sign."""

import re
import unicodedata

# Some models and word processors set these where a keyboard has the plain ones.
_AS_TYPED = {
    **dict.fromkeys("\xa0\u2009\u202f", " "),
    **dict.fromkeys("\xad\u200b\ufeff", ""),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("\u2010\u2011\u2013\u2212", "-"),
    "\u2044": "/",
    **{chr(0x2080 + digit): str(digit) for digit in range(10)},  # The lowered digits of H₂O.
    # Full-width forms. The comma is left, since it separates no thousands.
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) != "，"},
}
_NOT_AS_TYPED = re.compile(f"[{''.join(_AS_TYPED)}]")

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TICKS = re.compile(r"```[\w+#-]{1,20}(?=\n)|`")
# Each pattern begins with its mark, which is far quicker to search for. "2*3*4" and "a_b_c" have no emphasis.
_STARS = re.compile(r"\*(?<![a-zA-Z\d)*]\*)([^*\s][^*\n]*+)(?<!\s)\*(?![a-zA-Z\d(])")
_DOUBLE_STARS = re.compile(r"\*\*(?!(?<=[\w)]\*\*)\d++ ?[-+*/=)])([^*\n]++)\*\*")
_UNDERSCORES = re.compile(r"_(?<!\w_)_{0,2}([^_\s](?:[^_\n]|(?<=\w)_(?=[^\W_]))*+)(?<!\s)_{1,3}(?!\w)")
# As in Pandoc, the signs in "$5 or $6", "5$ or 6$" and "$HOME/$USER" enclose no formula.
_FORMULA = re.compile(r"\$(?<![\\\d]\$)(\s?)((?:[^$\\\n]|\\.){1,500}+)\$(?![\dA-Z{])")
_DISPLAYED = re.compile(r"\$\$((?:[^$\\]|\\.){1,2000}+)\$\$")

_INSIDE = r"(?:[^{}]|\{[^{}]*+\})*+"
_STYLED = re.compile(rf"\\(?:text\w*|math\w*|mbox|operatorname|boldsymbol|underline) ?\{{({_INSIDE})\}}")
_FRACTION = re.compile(rf"\\[dtc]?frac ?(?:\{{({_INSIDE})\}}|(\d)) ?(?:\{{({_INSIDE})\}}|(\d))")
_ROOT = re.compile(r"√ ?\{([^{}]*+)\}")
_BOXED = re.compile(rf"\\(?:boxed|fbox) ?\{{((?:[^{{}}]|\{{{_INSIDE}\}})*+)\}}")
_COMMAND = re.compile(r"\^\{?\\circ\}?|\{,\}|\\[a-z]+|\\.")
_SIGNS = {
    **dict.fromkeys((r"\(", r"\)", r"\[", r"\]", r"\!", r"\left", r"\right", r"\displaystyle"), ""),
    **dict.fromkeys((r"\,", r"\;", r"\:", "\\ ", r"\quad", r"\qquad"), " "),
    **dict.fromkeys((r"^\circ", r"^{\circ}", r"\degree"), "°"),
    **{f"\\{sign}": sign for sign in "$%&#_"},
    **{r"\approx": "≈", r"\times": "×", r"\cdot": "×", r"\div": "÷", r"\pm": "±"},
    **{r"\pi": "π", r"\sqrt": "√", "{,}": ","},
}
_ONE_TERM = re.compile(r"-?[\w.,√]+")
BOX = "⟦"
"""Stands where the content of a `\\boxed{}` began."""


def as_typed(text: str) -> str:
    if text.isascii():
        return text
    return _NOT_AS_TYPED.sub(lambda sign: _AS_TYPED[sign[0]], unicodedata.normalize("NFC", text))


def without_markup(text: str, box: str = "") -> str:
    """Letter case and line ends are kept. `box` is put before what was boxed."""
    text = as_typed(text)
    if "\r" in text or " \n" in text:
        text = "\n".join(map(str.rstrip, text.split("\n")))
    if "<sup>" in text:
        text = re.sub(r"<sup>\[?(-?\d+)\]?</sup>", lambda found: found[1].translate(_RAISED), text)
    if "`" in text:
        text = _TICKS.sub("", text)
    if "*" in text:
        text = _STARS.sub(r"\1", _DOUBLE_STARS.sub(r"\1", _STARS.sub(r"\1", text)))
    if "_" in text:
        text = _UNDERSCORES.sub(r"\1", text)
    if "$" in text:
        text = _FORMULA.sub(_unless_prices, _DISPLAYED.sub(r"\1", text))
    return _without_latex(text, box) if "\\" in text or "{,}" in text else text


def _unless_prices(formula: re.Match[str]) -> str:
    padded, inside = formula.groups()
    return inside if bool(padded) == inside[-1].isspace() else formula[0]


def _without_latex(text: str, box: str) -> str:
    text = _STYLED.sub(r"\1", _STYLED.sub(r"\1", text))
    text = _COMMAND.sub(lambda command: _SIGNS.get(command[0], command[0]), text)
    text = _ROOT.sub(lambda root: f"√{_term(root[1])}", text)
    text = _FRACTION.sub(_fraction, text)
    return _BOXED.sub(lambda boxed: box + boxed[1].strip(), text)


def _term(text: str) -> str:
    return text.strip() if _ONE_TERM.fullmatch(text.strip()) else f"({text})"


def _fraction(found: re.Match[str]) -> str:
    after_digit = found.string[found.start() - 1 : found.start()].isdigit()
    return f"{' ' * after_digit}{_term(found[1] or found[2] or '')}/{_term(found[3] or found[4] or '')}"
