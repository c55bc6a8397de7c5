"""How answers are marked: each table has what was expected, and what a careful reader would accept."""

import pytest
from scripted import SENT, trace_of

from streamrace.providers.events import End, Text
from streamrace.providers.request import Settings, asking
from streamrace.race.config.expectations import read_expect
from streamrace.race.metrics.checks.choice import final_choice
from streamrace.race.metrics.checks.final_number import final_number
from streamrace.race.metrics.checks.grade import grade
from streamrace.race.plan.case import Case, CaseTurn
from streamrace.race.records import LaneFinished


def passes(answer, expect, prompt="Well?"):
    trace = trace_of([*SENT, *((0.1, event) for event in [Text(answer), End("stop"), LaneFinished()])])
    case = Case((CaseTurn(asking(prompt), read_expect(expect)),))
    return not grade(trace, case.expectation(0, None), Settings()).failed


# The text, answers that have it, and answers that do not.
TEXTS = [
    (
        "safe",
        ["It is **safe**.", "_Safe_", "`safe`", "SAFE!", '{"a":"safe"}'],
        ["unsafe", "un**safe**", "safety"],
    ),
    ("no", ["No.", "No, it is not", "yes/no"], ["I know.", "Not now", "nod", "noé"]),
    ("can", ["I can."], ["I can't", "I can’t", "cannot", "cans"]),
    ("toxic", ["Toxic-looking"], ["non-toxic"]),
    ("d", ["d)"], ["I'd not"]),
    ("Austen", ["Austen's novel", "'Austen'"], ["Austenite"]),
    ("refund", ["refunds", "Refunded.", "refunding"], ["refundable", "nonrefund", "refund_order"]),
    ("cat", ["a cat"], ["cats", "category"]),
    ("arrive", ["arrived", "arrives"], ["arrival"]),
    ("New York", ["New\nYork", "new   york", "**New** *York*", "***New York***"], ["New Yorker", "NewYork"]),
    ("find_order", ["`find_order`", "_find_order_", "__find_order__"], ["findorder", "find_order_id"]),
    ("C++", ["In C++.", "**C++**"], ["In C.", "ObjC++"]),
    ("2*3*4", ["It is 2*3*4."], ["234"]),
    ("SELECT * FROM t", ["```sql\nSELECT *\nFROM t;\n```"], ["SELECT FROM t"]),
    ("x = 5", ["$x = 5$", r"\(x = 5\)", "$$x = 5$$", "$ x = 5 $"], ["x = 55", "x = 5.5"]),
    (
        "ANSWER: D",
        ["ANSWER: **D**", "**Answer:** D", "ANSWER: $D$", "answer:\nd."],
        ["ANSWER: DE", "ANSWER: C"],
    ),
    ("**Paris**", ["Paris"], ["Parisian"]),
    ("**", ["**Yes**"], ["Yes"]),
    ("```json", ["```json\n{}\n```"], ["json", "{}"]),
    ("café", ["CAFE\u0301"], ["cafe", "caféine"]),
    ("да", ["Да."], ["когда"]),
    ("कम", ["कम है"], ["कमी", "कमल"]),
    ("北京", ["首都是北京。", "**北京**市"], ["南京"]),
    ("서울", ["서울입니다"], ["부산"]),
    ("กรุงเทพ", ["เมืองหลวงคือกรุงเทพมหานคร"], ["เชียงใหม่"]),
    ("Paris", ["答案是Paris。", "Paris[1]", "Paris¹", "[Paris](x)", r"\boxed{\text{Paris}}"], ["comparison"]),
    ("30天", ["需要30天。", "３０天"], ["需要130天。"]),
    (
        "30 days",
        [
            "**30** days",
            "thirty days",
            "Thirty\xa0days",
            "$30$ days",
            r"$30\text{ days}$",
            "14–30 days",
            "30days",
        ],
        ["130 days", "1.30 days", "0.30 days", "thirty-one days", "a hundred and thirty days", "2,030 days"],
    ),
    ("thirty days", ["30 days", "**Thirty** days"], ["130 days"]),
    ("30 day", ["a 30-day trial", "a thirty-day trial"], ["a 130-day trial"]),
    ("30 seconds", ["thirty seconds"], ["32 seconds"]),
    ("1 second", ["one second"], ["twenty-one seconds"]),
    ("twenty", ["20", "twenty, one by one"], ["twenty-one", "twenty thousand", "twenty-first"]),
    (
        "1",
        ["Just one.", "one day", "The answer is one."],
        ["No one knows.", "The correct one is B.", "someone"],
    ),
    (
        "1,000",
        ["1000", "a thousand", "one thousand", "1 000", "1,000.00", "$1{,}000$", "10^3", "$1,000"],
        ["1,000,000", "11,000", "1,000.5", "1.000.000", "two thousand", "a thousand and one"],
    ),
    ("2,500,000", ["2.5 million", "two and a half million", "two million five hundred thousand"], ["2.5"]),
    (
        "5",
        ["5.", "5kg", "3-5", "(5)", "[4,5]", "5.0", "- 5"],
        ["3.5", "5.5", "-5", "1/5", "K5", "5:30", "m^5"],
    ),
    ("-5", ["−5", "minus five", "negative 5", "-$5$"], ["5", "3-5", "ten minus five"]),
    (
        "0.5",
        [".5", "0.50", "1/2", "½", "0,5", r"$\frac{1}{2}$", "one half", "zero point five"],
        ["10.5", "1½"],
    ),
    ("3/4", ["0.75", "three quarters", r"\dfrac34", "¾"], ["1/4", "13/4", "3/4/2020"]),
    ("20%", ["Twenty percent.", "20 %", "20 per cent", r"$20\%$", "20.0%"], ["20", "120%", "2.20%"]),
    (
        "$5",
        ["$5 or $6", "$5.00", r"\$5", "**$5**", "five dollars", "$4-$5"],
        ["5", "$5$", "€5", "$50", "$5.50"],
    ),
    ("$6", ["$5 or $6", "From $6 to $ 9"], ["6$ or 7$"]),
    ("€5", ["5 €", "five euros"], ["$5"]),
    ("$HOME", ["$HOME/$USER"], ["HOME"]),
    ("12", ["a dozen"], ["half a dozen"]),
    ("one", ["1", "the one"], ["twenty-one", "none"]),
    ("H2O", ["H₂O"], ["H2O2"]),
    ("K7", ["k7."], ["K7A", "K77"]),
    ("GPT-4", ["GPT-4."], ["GPT-4o", "GPT-4.1"]),
    ("K-0877", ["k‑0877"], ["K-877", "K-08771"]),
    ("3.11.7", ["Python 3.11.7."], ["3.11.70", "13.11.7", "3.11"]),
    ("2024-03-01", ["on 2024-03-01."], ["2024-03-011"]),
    ("12345678901234567890", ["12345678901234567890"], ["12345678901234567891"]),
    ("9 am", ["9 a.m.", "9AM", "9:00 am", "nine am"], ["19 am", "9 pm", "10:09 am"]),
]


@pytest.mark.parametrize(
    ("text", "answer", "has"),
    [(text, each, each in right) for text, right, wrong in TEXTS for each in right + wrong],
)
def test_text_is_found_as_whole_words_and_whole_numbers(text, answer, has):
    assert passes(answer, text) is has
    assert passes(answer, {"not_contains": text}) is not has


EQUALS = [
    (
        "Paris",
        ["**Paris**", '"Paris"', "“Paris.”", "(Paris).", "Paris!", "`paris`", "['Paris']", "```\nParis\n```"],
        ["Paris?", "Paris, France", "It is Paris", "(Paris", "Parises"],
    ),
    ("New York", ["new\n york", r"$\boxed{\text{New York}}$"], ["NewYork"]),
    ("(A)", ["A", "(a)"], ["(B)"]),
    ("[0, 1]", ["[0, 1]."], ["(0, 1)"]),
    ("$5", ["**$5**"], ["5", "$5$"]),
    ("是", ["「是」。"], ["不是"]),
    (".", ["."], ["!"]),
]


@pytest.mark.parametrize(
    ("text", "answer", "same"),
    [(text, each, each in right) for text, right, wrong in EQUALS for each in right + wrong],
)
def test_equals_is_the_whole_answer(text, answer, same):
    assert passes(answer, {"equals": text}) is same


NUMBERS = {
    # As they are written.
    "**-$1,234.50**": -1234.5,
    "$-5": -5,
    "1.234,50 €": 1234.5,
    "1 000 000": 1e6,
    "1,00,000": 1e5,
    "0,125": 0.125,
    ".5": 0.5,
    "6.02e23": 6.02e23,
    "It is −7.": -7,
    "It is minus 7 degrees": -7,
    "pages 3-5": 5,
    "1, 2, 3": 3,
    "[1,2]": 2,
    "5\n100": 100,
    "1/4": 0.25,
    "-3 / 4": -0.75,
    "2 1/2 cups": 2.5,
    "1½": 1.5,
    "$1.5 million": 1.5e6,
    "Forty-two.": 42,
    "a hundred and five": 105,
    "It is one-eighth.": 0.125,
    "two thirds": 2 / 3,
    "答案是４２个": 42,
    "3/4/2020": 2020,
    # LaTeX
    r"\boxed{\frac{12}{4}}": 3,
    r"$\approx71.25$": 71.25,
    r"$-\dfrac{1}{2}$": -0.5,
    r"\(\frac{-1}{2}\)": -0.5,
    r"2\frac12": 2.5,
    r"\boxed{\$1{,}200}": 1200,
    r"$10,\!000$": 10_000,
    r"$1\,000$": 1000,
    r"\boxed{18 \text{ eggs}}": 18,
    r"\boxed{\textbf{18}}": 18,
    r"$1.5 \times 10^{3}$": 1500,
    "3 × 10⁻²": 0.03,
    r"\boxed{2^{10}}": 1024,
    r"\boxed{\sqrt{16}}": 4,
    r"\boxed{2\sqrt{3}}": 2 * 3**0.5,
    r"\frac{\sqrt{3}}{2}": 3**0.5 / 2,
    r"$90^\circ$": 90,
    r"\boxed{x = 5}": 5,
    # What is no number.
    "25 m^2": 25,
    "25 m²": 25,
    r"$25\,\text{m}^{2}$": 25,
    "25 m**2": 25,
    "25 m<sup>2</sup>": 25,
    "9.8 m/s^2": 9.8,
    "3 s^-1": 3,
    r"3 s^{-1}": 3,
    r"44 g of CO2, or CO_2, or CO_{2}": 44,
    "42 for order A1": 42,
    "It is 8,849 m [1][2].": 8849,
    "It is 42[^3].\n\n[^3]: Adams, 1979": 42,
    "It was 1969.¹": 1969,
    "It was 1969²": 1969,
    "It is 42【4:0†source】": 42,
    "[42]": 42,
    "42, for the two of them": 42,
    "No one knows which one.": None,
    "None": None,
    # Marks
    "The answer is 42, since 6 times 7.": 42,
    "**Answer:** $18 (9 eggs at $2)": 18,
    "Final Answer:\n\n18\n\nThat took 3 steps.": 18,
    "The answer is approximately 3.14, to 2 places.": 3.14,
    "The answer is twelve, as 3 times 4.": 12,
    "The answer is 3 + 4 = 7, in 1 step.": 7,
    "The answer is 6 = 2 × 3": 6,
    r"\boxed{\text{Total: } 18} of 20": 18,
    "Answer: [42], from 6 and 7": 42,
    '{"answer": 42, "confidence": 0.9}': 42,
    "<answer>42</answer> after 3 tries": 42,
    r"So \boxed{18}. Check: 9 × 2 = 18, and 18 / 2 = 9.": 18,
    r"\boxed{18}. If the answer is 17, it fails.": 18,
    "The answer is 5. Wait, no. The answer is 6, by 2 ways.": 6,
    "The answer is 5.\nWait, how many did she eat? 2. The answer is 3.": 3,
    "The answer is not 5, but 7.": 7,
    "The answer is 0.75, or 75%.": 0.75,
    "Answer: She has 16 eggs and sells 9, for $18.": 18,
    "Answer: She makes $18.\n\nExplanation: 9 eggs at $2.": 18,
    "Answer:\n1. She has 16.\n2. She makes 18.": 18,
    "#### 1. Count them\nThere are 9.\n#### 2 Sell them\nShe makes $18.": 18,
    "#### 31\n\nTom has 2 cats and 4 dogs.\n#### 6": 31,
    "#### 31 apples\nQuestion: Tom has 2 and 4.\n#### 6": 31,
    "#### 31 Question: Tom has 2 and 4. #### 6": 31,
    "The answer is 31.\n\nQ: 2 + 4?\nA: The answer is 6.": 31,
    "\\boxed{31}\n\nTom has 2 cats and 4 dogs. How many pets has he?\n\\boxed{6}": 31,
    "The answer is 9.\nHow much does she make? 18\nA: 18": 18,
    "The answer is 9 eggs, so 9 * 2 = <<9*2=18>>18\nA: 18": 18,
}


@pytest.mark.parametrize(("answer", "number"), NUMBERS.items())
def test_the_number_of_an_answer(answer, number):
    assert final_number(answer) == pytest.approx(number)


@pytest.mark.parametrize(
    ("number", "answer", "right"),
    [
        ("3/4", "1/4", False),
        ("3/4", "0.75", True),
        ("1/3", r"\frac{2}{6}", True),
        ("1/3", "0.3", False),
        (r"\frac{1}{2}", "0.5", True),
        ("$1,200", "1200", True),
        ("20%", "20 percent", True),
        ("twelve", "12", True),
        (1e21, "1e21", True),
        (-0.00001, "-0.00001", True),
        (5, "The answer is 5 or 6.", False),
        (6, "The answer is 5 or 6.", False),
        (0, "1/0", False),
        (3, r"\boxed{3x}", False),
        (4, r"\boxed{3 + 4}", False),
        (3, r"\boxed{(3, 4)}", False),
    ],
)
def test_an_expected_number_is_read_whole(number, answer, right):
    assert passes(answer, {"number": number}) is right


CHOICES = {
    "C": "C",
    "c": "C",
    "(c)": "C",
    "**C.**": "C",
    "C) Vitamin D": "C",
    "C. Paris\n\nA. is in Italy.\nB. is in Spain.": "C",
    "C, because A is too small.": "C",
    "Option C": "C",
    "The correct one is B.": "B",
    "The answer is (B), and not C.": "B",
    "The correct answer is:\n\n**B) Paris**": "B",
    "the answer is b": "B",
    "ANSWER: **D**": "D",
    r"$\boxed{\text{D}}$": "D",
    '{"answer": "D", "over": "A"}': "D",
    "答案是B。": "B",
    "I think it is B.": "B",
    "I'd go with B over C.": "B",
    "A whale is a mammal, so B.": "B",
    "The answer is a mammal: B": "B",
    "The answer is A because B is a fish.": "A",
    "A is correct; B is a fish.": "A",
    "It must be A since it swims.": "A",
    "The answer is I.": "I",
    "B is tempting, but C is the right one.": "C",
    "The answer is B, and C is a trap.": "B",
    "Not A. It is D.": "D",
    "A and B are wrong, which leaves C.": "C",
    "B or C? Hard to say. On balance, C.": "C",
    "The answer is A. Wait, no: the answer is C.": "C",
    "A. Rome: no\nB. Paris: yes\nC. Oslo: no\n\nAnswer: B": "B",
    "A) Rome - incorrect\nB) Paris - correct\nC) Oslo - incorrect": "B",
    "Answer: B\n\nQuestion: Which is a fish?\nA. Cod\nB. Cow\nAnswer: A": "B",
    "Water boils at 100°C, so B.": "B",
    "E. coli causes it, so B.": "B",
    "You might think the answer is B, but it is C.": "C",
    "The answer is C. B is right only for mammals.": "C",
    "B. Actually, wait, it's C.": "C",
    "ANSWER: CD": None,
    "The answer is B or C.": None,
    "B, C": None,
    "A. Rome\nB. Paris\nC. Oslo": None,
    "The answer is not C.": None,
    "C is incorrect.": None,
    "I don't know.": None,
    "A cat.": None,
    "Use C++ in Washington, D.C.": None,
}


@pytest.mark.parametrize(("answer", "letter"), CHOICES.items())
def test_the_option_that_an_answer_settles_on(answer, letter):
    assert final_choice(answer, {}) == letter
    assert passes(answer, "C") is passes(answer, {"choice": "c"}) is (letter == "C")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_an_answer_reads_the_same_however_its_lines_end(line_end):
    assert final_choice(f"b{line_end}It is warmer there.", {}) == "B"
    assert final_choice(f"The answer is c{line_end}It is warmer than B.", {}) == "C"
    assert final_number("\\boxed{3}\n\nTom has cats. How many?\n\\boxed{6}".replace("\n", line_end)) == 3


@pytest.mark.parametrize(
    ("answer", "letter"),
    [
        ("York", "A"),
        ("It is **New York**.", "B"),
        ("Vitamin A", "C"),
        ("It is vitamin A.", "C"),
        ("Thirty days", "D"),
        ("A. York", "A"),
        ("It is not York.", None),
        ("York, or 30 days", None),
    ],
)
def test_an_answer_may_give_the_words_of_an_option(answer, letter):
    prompt = "Which?\n\nA. York\nB) New York\n(C) Vitamin A\nD: 30 days"
    assert [each for each in "ABCD" if passes(answer, each, prompt)] == list(letter or "")


@pytest.mark.parametrize(
    ("wanted", "answer", "right"),
    [
        ({"labels": ["spam"]}, '{"labels": ["spam"], "score": 1}', True),
        ({"labels": ["spam"]}, '{"labels": ["ham", "spam"]}', False),
        ({"labels": ["spam"]}, '{"labels": ["spam", "spam"]}', False),
        ({"labels": []}, '{"labels": ["spam"]}', False),
        ([{"a": 1}], '[{"a": 1.0, "b": 2}]', True),
        ([1, 2], "[2, 1]", False),
    ],
)
def test_json_objects_may_have_more_keys_and_lists_no_more_items(wanted, answer, right):
    assert passes(answer, {"json": wanted}) is right
