"""Spreadsheets and text files: each prompt is read as it was written, or its line is refused."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamrace import InputError
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.race.plan.case import Expect


@pytest.fixture
def read(tmp_path):
    def cases(text, name="a.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return with_keys(Setup(), {"cases": name}, tmp_path).cases

    return cases


def saved(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "prompt",
    [
        "What is 1,000 + 2,500?",
        "a,,b,",
        "One;two\tthree|four",
        'He said "no",twice',
        "input, output",
        "prompt, please",
        "007",
    ],
)
def test_in_a_sheet_of_one_column_nothing_separates(read, prompt):
    assert read(f"prompt\nWhy?\n{prompt}\n").prompts == ("Why?", prompt)
    assert read(saved([["Prompts"], [prompt]])).prompts == (prompt,)


@pytest.mark.parametrize(
    "top",
    [
        "Prompts\nid,prompt",
        "Which model is best?\nid,prompt",
        "Prompt\n\nid, prompt",
        "Prompts,\n,\nid,prompt",
        "Question\nMarch 2026\n\nID,Question",
        "Support prompts, March 2026\nid,prompt",
        "Exported,2026-03-01\n\nticket,prompt",
        "sep=,\nid,prompt,,",
        '\n\n"id","prompt"',
        ",prompt",
        "id,prompt,Was it answered well?",
    ],
)
def test_rows_above_the_heading_are_titles(read, top):
    assert read(f'{top}\nq1,Why?\n,\n\nq2,"How, then?"\n').prompts == ("Why?", "How, then?")


def test_a_sheet_may_be_copied_with_its_fence(read):
    assert read("```csv\nprompt,expect\nWhy?,So\n```\n").prompts == ("Why?",)


def test_a_first_prompt_is_not_taken_for_a_heading(read):
    assert read("prompt\nquestion, if I may\n").prompts == ("question, if I may",)


def test_a_title_may_stand_above_one_column(read):
    assert read("Prompts\n\nprompt\nWhy?\n").prompts == ("Why?",)


@pytest.mark.parametrize(
    ("text", "prompts"),
    [
        ("prompt\texpect\nWhy, then?\tSo\n", ("Why, then?",)),
        ("Prompts\t\nid\tprompt\n1\tWhy?\n", ("Why?",)),
        ("prompt,expect\nWhy?,So\n", ("Why?",)),
        ('Prompt\n"Why" is it?\n', ('"Why" is it?',)),
        ("Question, if I may\nTabs\tstay\n", ("Question, if I may", "Tabs\tstay")),
        ("Why?\nquestion\nquestion, answer\n", ("Why?", "question", "question, answer")),
    ],
)
def test_a_text_file_with_a_heading_is_a_sheet(read, text, prompts):
    assert read(text, "a.txt").prompts == prompts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("q1,text,Hello\nq2,code,Print it\n", "line 1: there is no column headed 'prompt'"),
        ("1,prompt,Hello\n2,code,Print it\n", "line 1: there is no column"),
        ("a,chat,Hello\nb,question,Why\nc,chat,Bye\n", "line 1: there is no column"),
        ("Why?\nquestion\nHow?\n", "line 1: there is no column"),
        ("question,Why is it so?\nchat,Hello\n", "line 1: there is no column"),
        ("prompt,,\nWhat is 1,000 + 2,500?\n", "line 2: more cells than headings"),
        ("id,prompt,expect\n1,What is 1,000?,\n", "line 2: more cells than headings"),
        ("id,prompt,\n1,Why, and how?\n", "line 2: more cells than headings"),
        ('id,prompt\n1,"Why?\n2,How?\n', "line 2: a quote is left open"),
        ('id,prompt\n1,"Why?\n2,"How?"\n', "line 2: a quote is left open"),
        ('id,prompt\n1,Fine\n2,"Why?\n3,When, then?\n4,Is it 12"\n', "line 3: a quote is left open"),
        ('id,prompt,expect\nwhy,"Why?\nhow-long,Is it 12"\n', "line 2: a quote is left open"),
        ('prompt,expect\n"Say hi,hi\nHow long is 12",foot\n', "line 2: a quote is left open"),
        ('prompt\texpect\n"Hi" in French\tSalut\n', "line 2: a quote is left open, or has text after it"),
        ('prompt\n"Why?\nHow?\n', "line 2: a quote is left open"),
        ('prompt,expect\na,"{""number"": NaN}"\n', "line 2: expect.number: no answer can match NaN"),
        ('prompt,expect\na,"{""contain"": ""b""}"\n', "line 2: expect has no check named 'contain'"),
        ('prompt,expect\na,"{""equals"": b}"\n', "line 2: expect is not valid JSON"),
        ("question,A,B,answer\nWhich?,x,y,E\n", "line 2: the answer 'E' names no option"),
    ],
)
def test_a_sheet_that_would_be_misread_is_refused(read, text, cause):
    with pytest.raises(InputError, match=f"a.csv, {cause}"):
        read(text)


@pytest.mark.parametrize(
    "prompt",
    [
        "Dear Bob\nThanks, Al",
        "Hi,\nBob",
        "Add 1,000\nand 5",
        "f(a,b)\nis?",
        "Read this:\na,b\nc,d",
        "    if a:\n        b()",
        'Say "a",\n\n"b"',
    ],
)
def test_a_cell_may_have_several_lines(read, prompt):
    assert read(saved([["id", "prompt"], [1, prompt]])).prompts == (prompt,)
    assert read(saved([["prompt", "expect"], [prompt, "b"]])).prompts == (prompt,)


def test_a_column_with_no_heading_is_not_used(read):
    cases = read("prompt,expect,\nWhat is 10 times 10,100,\nWhy?,So,a note\n")
    assert cases.prompts == ("What is 10 times 10", "Why?")
    assert "'column 3' is not used" in cases.notices[0]


@pytest.mark.parametrize(
    ("cell", "expect"),
    [
        ("7", Expect(number=7)),
        (" -0.50 ", Expect(number=-0.5)),
        ("1,000", Expect(contains=("1,000",))),
        ("007", Expect(contains=("007",))),
        ('"7"', Expect(contains=("7",))),
        ("NaN", Expect(contains=("NaN",))),
        ("true", Expect(contains=("true",))),
        ("C", Expect(choice="C")),
        ("K", Expect(contains=("K",))),
        ('["a", "b"]', Expect(contains=("a", "b"))),
        ('{"contains": "C"}', Expect(contains=("C",))),
        ("{name}", Expect(contains=("{name}",))),
        ("", None),
    ],
)
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")])
def test_a_cell_means_what_it_would_in_json(read, cell, expect, name, separator):
    (case,) = read(saved([["prompt", "Expected"], ["7", cell]], separator), name).items
    assert (case.turns[0].prompt, case.turns[0].expect) == ("7", expect)


@pytest.mark.parametrize(
    "text",
    [
        "question,A,B,C,D,answer\nWhat is 2 + 2?,3,4,None,,B\n",
        "Question;Option A;Option B;Option C;Correct answer\nWhat is 2 + 2?;3;4;None;(b)\n",
        "prompt,a,b,c,answer\nWhat is 2 + 2?,3,4,None,4\n",
        "question,choice_a,choice_b,choice_c,expect\nWhat is 2 + 2?,3,4,None,4\n",
        'question,choices,answer\nWhat is 2 + 2?,"[3, 4, ""None""]",B\n',
    ],
)
def test_options_are_sent_and_the_choice_is_checked(read, text):
    cases = read(text)
    assert cases.prompts == ("What is 2 + 2?\n\nA. 3\nB. 4\nC. None",)
    assert cases.items[0].expectation(0, None) == Expect(
        choice="B", options={"A": "3", "B": "4", "C": "None"}
    )
    assert cases.notices == ()


@pytest.mark.parametrize("heading", ["prompt", "input", "messages"])
def test_messages_in_a_cell_are_a_conversation(read, heading):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    cases = read(saved([["id", heading], [1, json.dumps(chat, indent=1)]]))
    assert (cases.prompts, cases.settings[-1].system) == (("Why?",), "Be brief.")


pieces = st.sampled_from(["Why", " ", ",", ", ", ";", "\t", '"', "1,000", "text", "prompt", "\n", "|", "'"])
prompts = st.lists(pieces, max_size=8).map(lambda each: f"Is {''.join(each)}?")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(prompts, min_size=1, max_size=3), st.sampled_from(",;\t"), st.booleans())
def test_what_a_spreadsheet_saves_is_read_back(read, written, separator, has_ids):
    rows = [["id", "prompt"], *enumerate(written)]
    assert read(saved([row[not has_ids :] for row in rows], separator)).prompts == tuple(written)
