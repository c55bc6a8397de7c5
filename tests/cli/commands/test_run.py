import os

import pytest
from click.testing import CliRunner
from commands import lane, race_json, streamrace
from loopback import loopback
from saved_runs import saved
from scripted import failed, header_of, reply, run_of

from streamrace.cli.flags_to_setup import read_setup
from streamrace.cli.main import streamrace as command_line
from streamrace.cli.output.results import print_brief, print_details
from streamrace.common.errors import InputError
from streamrace.providers.events import Cost, Failure
from streamrace.race.config.env_file import load_env_file
from streamrace.race.config.race_file import config_path
from streamrace.race.runs.run_file import create

KEY = "sk-test-0123456789abcdefghij"


@pytest.mark.parametrize(("flags", "more"), [([], ["✓"]), (["--details"], ["1st", "Saved to"])])
def test_the_table_shows_models_text_as_text(server, flags, more):
    done = streamrace("run", lane(server, "hostile-n1"), "fake:fast", "-p", "Go", "--max-tokens", 3, *flags)
    assert done.returncode == 0
    for expected in ("[/etc/passwd] [blink]on ␛[31m", "simulated/fast", "finished first", *more):
        assert expected in done.stdout
    assert "\x1b" not in done.stdout


def test_when_every_lane_fails_there_is_still_a_summary(server):
    lanes = [lane(server, "err0"), lane(server, "cut0")]
    report, status = race_json(*lanes, "-p", "Go", "--retries", 0, "--rounds", 2)
    assert status == 1
    assert report["verdict"]["winner"] is None
    assert len(report["results"]) == 4
    assert "No winner" in streamrace("run", *lanes, "-p", "Go", "--retries", 0).stdout


@pytest.mark.parametrize("how", [["-p", "-"], [], ["--prompt-file", "a b.txt"]])
def test_the_prompt_comes_from_a_pipe_or_a_file(server, tmp_path, how):
    text = "\ufeffGröße?\r\nJa.\r\n".encode()
    (tmp_path / "a b.txt").write_bytes(text)
    race_json(lane(server, "n1"), *how, stdin=text, cwd=tmp_path)
    assert server.prompts == ["Größe?\nJa."]


def test_a_key_from_an_env_file_reaches_its_host_and_nothing_else(tmp_path):
    def echo(request, peer):
        peer.reply({"error": {"message": f"bad key {request.headers.get('authorization')}"}}, 401)

    (tmp_path / "keys").write_bytes(f'\ufeff# mine\r\nexport MINE="{KEY}"\r\n'.encode())
    with loopback(echo) as host:
        options = ["--env-file", "keys", "--key-env", "MINE", "--save", "run.jsonl"]
        done = streamrace("run", lane(host, "m"), "-p", "Go", "--json", *options, cwd=tmp_path)
    assert host.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert done.returncode == 1
    assert "bad key" in done.stdout
    assert KEY not in done.stdout + done.stderr + (tmp_path / "run.jsonl").read_text()


@pytest.mark.parametrize("line", [KEY, f"export {KEY}", f"B {KEY}", f'B="{KEY}', f"'B=C'={KEY}"])
def test_a_bad_env_file_is_named_by_line_without_showing_it(tmp_path, line, capsys):
    (tmp_path / "keys").write_text(f"A=\n\n{line}\n")
    with pytest.raises(InputError, match="line 3: expected NAME=value") as refusal:
        load_env_file(tmp_path / "keys")
    assert KEY not in str(refusal.value)
    assert capsys.readouterr().err == ""


def test_an_env_file_s_values_are_taken_as_written(tmp_path, monkeypatch):
    for name in ("ONE", "TWO", "THREE"):
        monkeypatch.setenv(name, "before")
    (tmp_path / "keys").write_text('ONE=a${HOME} # mine\nTWO="b\nc"\nTHREE=\n')
    load_env_file(tmp_path / "keys")
    assert [os.environ[name] for name in ("ONE", "TWO", "THREE")] == ["a${HOME}", "b\nc", "before"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "grok:m", "-p", "Go"], "groq"),
        (["run", "groq:m", "-p", "Go", "--json"], "GROQ_API_KEY"),
        (["run", "fake:fast", "-p", "Go", "--rounds", "0"], "--rounds: expected a whole number >= 1"),
        (["run", "fake:fast", "-p", "Go", "--effort", "hi"], "--effort: expected one of none, minimal, low"),
        (["run", "fake:fast", "-p", "Go", "--set", "rpm=5"], "--set 1.rpm="),
        (["run", "bot.toml"], "--race bot.toml"),
        (["talk.jsonl"], "streamrace replay talk.jsonl"),
        (["history"], "Did you mean 'runs'"),
        (["fake:fast", "-p", "Go", "--json"], "Put `run` first"),
        (["run", "fake:fast", "-p", "Go", "--set", "2.seed=1"], "numbered 1 to 1"),
        (["run", "fake:fast", "-p", "Go", "--race", "none.toml"], "Cannot read none.toml"),
        (["run", "fake:fast", "-p", "Go", "--save", "notes.txt"], "is not a run file"),
        (["rum", "fake:fast"], "Did you mean 'run'"),
        (["fake:fast", "-p", "Go"], "needs a terminal"),
        (["fake:fast", "--exit"], "need a prompt"),
    ],
)
def test_bad_input_exits_2_with_the_cause(tmp_path, monkeypatch, arguments, message):
    (tmp_path / "notes.txt").write_text("precious")
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
    assert done.exit_code == 2
    assert done.stdout == ""
    assert message in done.stderr
    assert (tmp_path / "notes.txt").read_text() == "precious"


def test_with_no_prompt_and_an_empty_pipe_nothing_starts():
    done = streamrace("run", "fake:fast")
    assert done.returncode == 2
    assert done.stdout == ""
    assert "There is no prompt" in done.stderr


def test_saving_over_a_run_keeps_the_old_one(tmp_path):
    old = saved(tmp_path / "base.jsonl", [reply(), reply()]).read_bytes()
    done = streamrace("run", "fake:fast", "-p", "Go", "--max-tokens", 1, "--save", tmp_path / "base.jsonl")
    assert done.returncode == 0
    assert "moves to base.jsonl.bak" in done.stderr
    assert (tmp_path / "base.jsonl.bak").read_bytes() == old != (tmp_path / "base.jsonl").read_bytes()


def test_the_old_run_replaces_no_other_kind_of_file(tmp_path):
    old = saved(tmp_path / "base.jsonl", [reply(), reply()]).read_bytes()
    (tmp_path / "base.jsonl.bak").write_text("precious")
    (tmp_path / "base.jsonl.bak1").mkdir()
    create(tmp_path / "base.jsonl", header_of(["new"]))
    assert (tmp_path / "base.jsonl.bak").read_text() == "precious"
    assert (tmp_path / "base.jsonl.bak2").read_bytes() == old


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_no_figure_is_cut_at_any_width(monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    names = [f"a-provider/a-model-with-a-very-long-name-{size}" for size in ("8b", "70b")]
    round_ = [[*reply(first=first), (9, Cost(0.00046))] for first in (0.181, 1.12)]
    print_details(run_of(*[round_] * 20, names=names, metric="first_answer_ms"))
    lines = capsys.readouterr().out.splitlines()
    tables = " ".join(lines[next(n for n, line in enumerate(lines) if "lane" in line) :])
    assert tables.count("1.12 s") == 8
    assert tables.count("1.21 s") == 1
    assert tables.count("$0.46") == 2
    assert max(map(len, lines)) <= width


def test_a_command_in_advice_can_be_copied_whole(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "40")
    advice = f'Run `pip install "streamrace[local] @ git+file:///srv/streamrace@{"0" * 40}"`.'
    print_brief(run_of([failed(Failure("A local model needs the `local` extra.", advice))]))
    assert f" {advice}" in capsys.readouterr().out.splitlines()


def test_flags_beat_the_race_file_which_beats_the_config(tmp_path):
    config_path().parent.mkdir(parents=True)
    config_path().write_text("lanes = ['fake:slow']\nseed = 1\nmax_tokens = 1\nrounds = 2")
    (tmp_path / "race.toml").write_text("seed = 2\nmax_tokens = 2\ncold = true")
    setup = read_setup(
        race=tmp_path / "race.toml",
        max_tokens=3,
        retries=0,
        cold=None,
        assignments=["1.name=007", "stop=['a']"],
    )
    assert setup.rounds == 2
    assert setup.settings.seed == 2
    assert setup.settings.max_tokens == 3
    assert setup.settings.stop == ("a",)
    assert setup.conditions.cold is True
    assert setup.conditions.retries == 0
    assert setup.lanes[0].lane == "fake:slow"
    assert setup.lanes[0].options.name == "007"


@pytest.mark.parametrize(
    ("installed", "expected"), [(True, "local:HuggingFaceTB/SmolLM2-135M-Instruct"), (False, "fake:fast")]
)
def test_with_no_lanes_the_default_is_real_where_it_can_be(without, installed, expected):
    without(*() if installed else ["local"])
    assert read_setup().lanes[0].lane == expected


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rep", "replay"),
        ("run --rou", "--rounds"),
        ("fake:fast --pres", "--present"),
        ("--pres", "--present"),
    ],
)
def test_the_shell_completes_commands_and_options(monkeypatch, typed, offered):
    monkeypatch.setenv("_STREAMRACE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"streamrace {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert streamrace().stdout.split() == [f"plain,{offered}"]
