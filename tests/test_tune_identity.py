"""Which study the user's own code belongs to, and when that code may run."""

import json
import re
from pathlib import Path
from urllib.request import urlopen

import pytest

import hpsearch
from hpsearch.custom import sources
from tests.support import essence, stored

TRAIN = """
from pathlib import Path
from parts import scale

Path("imported").touch()

def objective(trial):
    return scale.BY * trial.suggest_float("x", 0, 1)
"""
QUICK = ("--sampler=random", "--trials=3")


@pytest.fixture
def project():
    Path("parts").mkdir()
    Path("parts/__init__.py").touch()
    Path("parts/__main__.py").write_text("from . import scale")
    Path("parts/scale.py").write_text("BY = 1")
    Path("train.py").write_text(TRAIN)
    Path("train").write_text("#!/bin/sh\ntouch ran; echo value=$1\n")
    Path("train").chmod(0o755)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_an_edit_makes_a_new_study_with_the_new_code_and_a_comment_does_not(cli, project):
    first = cli("tune", "train.py:objective", *QUICK, "--json").json
    edit("train.py", "def objective", "# Why.\n\ndef objective")
    assert cli("tune", "train.py:objective", *QUICK, "--json").json == first
    edit("parts/scale.py", "1", "2")
    refused = cli("tune", "train.py:objective", "--study", first["study"], status=2)
    assert "other code" in refused.err
    second = cli("tune", "train.py:objective", *QUICK, "--json").json
    assert second["study"] != first["study"]
    assert second["best"][0]["value"] == 2 * first["best"][0]["value"]


@pytest.mark.parametrize(
    ("source", "path", "old"),
    [
        ("train.py:objective", "train.py", "0, 1"),
        ("train:objective", "parts/scale.py", "1"),
        (["python", "train.py", "x" * 300 + ".py"], "parts/scale.py", "1"),
        (["python", "-m", "parts"], "parts/scale.py", "1"),
        (["./train"], "train", "$1"),
    ],
)
def test_identity_covers_the_files_that_the_code_is_in(project, source, path, old):
    digest = sources.of_function if isinstance(source, str) else sources.of_command
    before = digest(source, Path.cwd())
    edit(path, old, f"{old}0")
    assert digest(source, Path.cwd()) != before


def test_an_edit_during_the_run_is_told(cli, project):
    edit("train", "touch ran", "echo >> train")
    assert "edited during the run" in cli("tune", "--param=x=1", "--", "./train", "{x}").err


@pytest.mark.parametrize(
    ("words", "path", "old", "editing"),
    [
        (["--", "./train", "{x}"], "train", "touch ran", "test -e go && rm go && echo >> train"),
        (
            ["train.py:objective"],
            "train.py",
            "    return",
            "    import os\n"
            "    if os.path.exists('go'):\n"
            "        os.remove('go'); Path('parts/scale.py').write_text('BY = 2'); os._exit(1)\n"
            "    return",
        ),
    ],
)
def test_edited_code_adds_no_trial_to_the_study(cli, project, words, path, old, editing):
    edit(path, old, editing)
    before = {file: file.read_text() for file in map(Path, ("train", "parts/scale.py"))}
    Path("go").touch()
    command = ("tune", *QUICK, "--param=x=0.0..1.0", *words)
    assert "edited during the run" in cli(*command, status=2).err
    assert [study["finished"] for study in cli("list", "--json").json] == [1]
    for file, text in before.items():
        file.write_text(text)
    cli(*command)
    assert [study["finished"] for study in cli("list", "--json").json] == [3]


def study_of(setup, line, scope=None):
    """As a notebook would define it. With a `scope`, the one that is there is run again."""
    scope = {} if scope is None else scope
    if not scope:
        scope["__name__"] = "__main__"
        exec(f"from argparse import Namespace\n{setup}", scope)
        exec(f"def f(trial):\n x = trial.suggest_float('x', 0, 1)\n {line}\n return x", scope)
    return hpsearch.tune(scope["f"], sampler="random", trials=2).to_json()["study"]


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("calls = []", "calls.append(x)"),
        ("calls = []", "calls.extend([x])"),
        ("seen = {}", "seen[trial.number] = x"),
        ("count = [0]", "count[0] += 1"),
        ("count = 0", "global count; count += 1"),
        ("state = Namespace(count=0)", "state.count += 1"),
        ("args = Namespace()", "args.lr = x"),
        ("config = {}", "config['lr'] = x"),
    ],
)
def test_a_function_that_records_its_calls_still_resumes(setup, line):
    scope = {}
    assert study_of(setup, line, scope) == study_of(setup, line, scope)


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("scale = 1", "x *= scale"),
        ("def helper(x): return x * 1", "x = helper(x)"),
        ("config = {'epochs': 1}", "config['lr'] = x; x *= config['epochs']"),
        ("config = {'epochs': 1}", "name = 'lr'; config[name] = x; x *= config['epochs']"),
        ("config = {'epochs': 1}", "name = 'lr'; config[name] = x; x *= dict(**config)['epochs']"),
        ("args = Namespace(epochs=1)", "args.lr = x; x *= args.epochs"),
        ("mode = 1", "x += mode == 'add'"),
        ("import pandas; data = pandas.Series([1])", "x += data.add(x).sum()"),
    ],
)
def test_other_values_that_a_function_reads_make_a_new_study(setup, line):
    assert study_of(setup, line) != study_of(setup.replace("1", "2"), line)


@pytest.mark.parametrize("words", [["train:objective"], ["--", "./train", "{x}"]])
def test_an_exported_study_file_repeats_the_study_from_anywhere(cli, project, monkeypatch, words):
    cli("tune", *QUICK, "--seed=4", "--direction=maximize", "--param=x=0.1..0.5", *words)
    Path("sub").mkdir()
    cli("export", "-o", "sub/again.toml")
    first = stored()
    monkeypatch.chdir("parts")
    again = hpsearch.tune("../sub/again.toml")
    assert essence(again.trials) == first
    assert again.best[0].value == max(trial.value for trial in again.trials)


def test_code_runs_only_when_it_is_named_or_allowed(cli, spawn, project):
    Path("script.toml").write_text('command = ["./train", "{x}"]\nspace.x = "1..99"')
    cli("submit", "train.py:objective", "script.toml", *QUICK)
    hpsearch.tune(lambda trial: 0, sampler="random", trials=1)
    for study in ("train-random", "script"):
        for command in ("best", "trials", "report", "export -o out.toml"):
            cli(*command.split(), study)
    cli("list")
    origin = re.search(r"http://[\d.:]+", spawn("dashboard", "--port=0").stdout.readline())[0]
    assert json.load(urlopen(f"{origin}/api/studies/1"))["name"] == "train-random"
    for flags in ([], ["--network=train:objective"]):
        assert cli("worker", "--until-idle", *flags).err.count("give --allow-code") == 2
    cli("run", "iris", "--study=script", status=2)
    assert not Path("imported").exists()
    assert not Path("ran").exists()
    cli("worker", "--until-idle", "--allow-code")
    assert Path("imported").exists()
    assert Path("ran").exists()
    assert [(x["state"], x["finished"]) for x in cli("list", "--json").json[:2]] == [
        ("done", 3)
    ] * 2


def test_a_worker_outlives_code_that_cannot_start_and_follows_an_edit(cli, project):
    Path("crash.py").write_text("import os; os._exit(3)")
    Path("headless").write_text("echo value=1")
    Path("headless").chmod(0o755)
    for name in ("headless", "train"):
        Path(f"{name}.toml").write_text(f'command = ["./{name}", "{{x}}"]\nspace.x = "1..99"')
    cli("submit", "crash.py:objective", "headless.toml", "train.toml", *QUICK)
    edit("train", "$1", "-$1")
    cli("worker", "--until-idle", "--allow-code", status=1)
    lines = cli("list", "--json").json
    assert [line["state"] for line in lines] == ["failed", "failed", "stopped", "done"]
    assert "exited with status 3 as it loaded" in lines[0]["error"]
    assert "could not be started" in lines[1]["error"]
    assert lines[3]["value"] < 0
