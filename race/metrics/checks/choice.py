"""Finds the option, from A to J, that an answer settles on."""

import re
from collections.abc import Mapping

from ...plan.case import LETTERS
from .marks import ANSWER_IS, LEAD_IN, last_marked
from .markup import BOX, without_markup
from .words import Reading

# "A dog" and "I think" name no option, and nor do "C++", "B-52", "D.C." and "E. coli".
_LETTER = r"""
    (?<![A-Za-z\d_'°]) (?<![A-Z]\.)
    (?: [B-HJ] | (?<=[a-z,]\ ) A
      | [AI] (?! \ (?!(?:is|and|or|because|since|as|seems|fits|would\ be|but)\b) [a-z\d] | '[a-z] ) )
    (?! [A-Za-z\d_+\#] | -\w | \.[A-Z]\. | \.\ coli )"""
_SMALL_LETTER = r"(?<![\w']) [a-j] (?= [)\]] | [.,!\"]?(?:\n|$) | [.,]\ )"
_ANOTHER = rf"[)\]]? (?: ,\ ? | / | ,?\ (?:or|and|&)\ (?:maybe\ )? ) (?i:option\ )? \(? {_LETTER}"
_FILLER = r"(?i: actually | therefore | clearly | probably | (?:most\ )?likely | option | choice | letter )"
# "The answer is B" and "B is correct". Its first line only passes quickly over other text.
_MARKED = re.compile(
    rf"""(?= [A-JR\#答选{BOX}] | an | \b[abcfirwW] ) (?:
         (?: {ANSWER_IS} | \#{{4}}(?=\ ?\w\.?(?:\n|$)) | 选
           | (?i: \b (?:correct|right|best|final)\ (?:one|option|choice|letter) (?:\ is|:|\ would\ be)
                | \b i (?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|say|go\ with) \b
                | \b (?:wait|actually) [a-z,.\ ]{{0,20}}? \ it(?:'s|\ is) \b ) )
         {LEAD_IN} (?: {_FILLER} {LEAD_IN} ){{0,2}}
         (?P<after> {_LETTER} | {_SMALL_LETTER} ) (?P<hedge> {_ANOTHER} (?![)\]]?\ (?:is|are)\ ) )?
       | (?P<rival> [A-J]\)?\ n?or\ \(? )? (?P<before> {_LETTER} )
         (?: [)\]]?\ is\ (?:the\ )? (?:correct|right|best|answer) \b (?!\ (?:only|if|when)\b)
           | [.):]\ [^\n]{{0,80}}? [-—:(]\ ?[Cc]orrect\b ) )""",
    re.VERBOSE,
)
_OPENING = re.compile(
    rf"""\W{{0,4}} (?i:(?:option|choice)\ )? \(? (?P<letter> {_LETTER} | {_SMALL_LETTER} )
    (?! {_ANOTHER} | [.):][^\n.]{{0,80}}\b(?i:wrong|incorrect)\b )
    (?: [.,:)\]] | \ [-—(] | \ *+(?:\n|$) )""",
    re.VERBOSE,
)
_LISTED = re.compile(r"(?:^|(?<=\s))\(?([A-J])[.):] ", re.MULTILINE)
_MENTIONED = re.compile(
    rf"""(?= [A-JNnOoTte] )
    (?P<ruled_out> (?i:\b(?:not|nor|neither|than|out|eliminate)|n't) \ (?:be\ |pick\ )?(?i:option\ )?\(? )?
    (?P<letter> {_LETTER} )
    (?P<denied> (?:{_ANOTHER}){{0,9}} \)?\ (?:is|are|does|can) (?:n't|\ ?not|\ (?:wrong|incorrect|false)) )?
    """,
    re.VERBOSE,
)
_CLAUSE_END = re.compile(r"\n|(?<=[a-z][.?!]) |, (?:so|but) ")


def final_choice(answer: str, options: Mapping[str, str]) -> str | None:
    """`options` are the question's, by their letters, for an answer that gives an option's words."""
    text = without_markup(answer, BOX).strip()
    if mark := last_marked(text, ((each.start(), each) for each in _MARKED.finditer(text))):
        return None if mark["hedge"] or mark["rival"] else (mark["after"] or mark["before"]).upper()
    opening, listed = _OPENING.match(text), _LISTED.findall(text)
    if opening and listed[:2] != ["A", "B"]:
        return opening["letter"].upper()
    reading = Reading(text)
    if len(same := [letter for letter, words in options.items() if reading.equals(words)]) == 1:
        return same[0]
    # After weighing several options, an answer ends with its own, unless it ends with the last of a list.
    ending = _CLAUSE_END.split(text)[-1]
    for part in (text, "" if _LISTED.match(ending) else ending):
        if len(letters := _named(part, options)) == 1:
            return letters.pop()
    return None


def _named(text: str, options: Mapping[str, str]) -> set[str]:
    """The options that it names by their letters or else by their words, and does not rule out."""
    reading = Reading(text)
    quoted = {letter: words for letter, words in options.items() if reading.mentions(words)}
    kept = (each["letter"] for each in _MENTIONED.finditer(text) if not (each["ruled_out"] or each["denied"]))
    # The A of "vitamin A" is no letter of an option.
    letters = set(kept).intersection(options or LETTERS).difference(" ".join(quoted.values()).split())
    # Where "York" and "New York" are both options, an answer of "New York" names one.
    return letters or {
        letter
        for letter, words in quoted.items()
        if not reading.mentions(f"not {words}")
        and not any(other != words and Reading(other).mentions(words) for other in quoted.values())
    }
