import pytest

from streamrace import InputError
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup

PROMPTS = ("Why, and how?", "Café; 天空")


def read_prompts(path):
    return with_keys(Setup(), {"prompts_file": path}).cases.prompts


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Why, and how?\nCafé; 天空"),
        ("a.txt", "\ufeffWhy, and how? \r\n\r\nCafé; 天空\r\n"),
        ("a.jsonl", '"Why, and how?"\n\n{"id": 2, "Prompt": "Café; 天空"}\n'),
        ("a.json", '[\n"Why, and how?",\n{"prompt": "Café; 天空"}\n]'),
        ("a.jsonl", '{\n  "prompt": "Why, and how?"\n}\n  {"prompt": "Café; 天空"},\n'),
        ("a.json", '{"prompt": "Why, and how?"}\n{"prompt": "Café; 天空"}'),
        ("a.json", '{"name": "mine", "cases": ["Why, and how?", "Café; 天空"]}'),
        ("a.csv", 'id,prompt\n1,"Why, and how?"\n2,Café; 天空\n'),
        ("A B.CSV", '\ufeffMy prompts\r\n\r\nID; PROMPT\r\n1;Why, and how?\r\n;\r\n2;"Café; 天空"\r\n'),
        ("a.csv", "prompt\nWhy, and how?\nCafé; 天空\n"),
        ("a.tsv", "question\tanswer\nWhy, and how?\tx\nCafé; 天空\ty\n"),
    ],
)
def test_prompt_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_prompts(tmp_path / name) == PROMPTS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b" \n\n", "holds no prompt"),
        ("a.txt", "café".encode("utf-16"), "not UTF-8"),
        ("a.jsonl", b'"a"\n{"prompt": \n', "line 2: not valid JSON"),
        ("a.json", b'[\n"a",\n"b" "c"]', "line 3: not valid JSON"),
        ("a.jsonl", b'"a"\n\n{"name": "b"}', "line 3: there is nothing to ask"),
        ("a.json", b'[\n "a",\n\n {\n  "name": "b"\n }\n]', "line 4: there is nothing to ask"),
        ("a.json", b'{"cases": [\n"a",\n{"name": "b"}]}', "item 2: there is nothing to ask"),
        ("a.jsonl", b'"a"\n"b": "c"', "line 2: not valid JSON"),
        ("a.csv", b"one,two\n1,2", "no column headed 'prompt'"),
        ("a.csv", b"id,prompt\n1,fine\n2,Why, and how?", "line 3: more cells than headings"),
    ],
)
def test_a_bad_prompt_file_names_the_line_and_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_prompts(tmp_path / name)
