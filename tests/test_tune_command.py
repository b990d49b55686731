"""Any command as an objective."""

import os
import signal
import sys
from pathlib import Path

import pytest

import hpsearch
from tests.subjects import assert_all_end
from tests.support import ROOT, essence, wait_for

# One child stays in the trial's group, and one leaves it, as those of torchrun do.
CHILDREN = """
sleep 600 & echo $$ $! >> pids
"$PYTHON" -ISc 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)' |
    { read pid; echo $pid >> pids; echo value=9; echo value=9; } &
"""


def tune(script, **options):
    usual = {"sampler": "random", "param": "x=0.0..1.0", "trials": 3}
    return hpsearch.tune(["sh", "-c", script, "sh", "{x}"], **usual | options)


def folder(number):
    (found,) = Path("hpsearch-trials").glob(f"*/{number}")
    return found


def pids():
    return list(map(int, Path("pids").read_text().split()))


def test_a_value_is_always_one_argument_and_no_shell_reads_it():
    values = ["two words", "$(touch hacked); *", "", "'\"", "{x}", "a\nb", "1.10", "é"]
    command = ["printf", r"%s\0%s\0%s\0\nvalue=1", "{x}", "--x={x}", "{other}"]
    result = hpsearch.tune(command, space={"x": values}, sampler="grid")
    assert sorted(trial.params["x"] for trial in result.best) == sorted(values)
    for trial in result.trials:
        got = (folder(trial.number) / "stdout.log").read_text().split("\0")[:-1]
        assert got == [trial.params["x"], f"--x={trial.params['x']}", "{other}"]
    assert not Path("hacked").exists()


def test_listed_words_reach_the_command_as_they_were_typed(cli):
    words = ["007", "64_32", "../a.csv", "true", "3", "0.5"]
    script = "echo $0 >> got; echo value=1"
    cli("tune", "--sampler=grid", f"--param=x={','.join(words)}", "--", "sh", "-c", script, "{x}")
    assert sorted(Path("got").read_text().split()) == sorted(words)


def test_a_trial_is_told_its_number_seed_and_folder(monkeypatch):
    monkeypatch.setenv("MINE", "kept")
    script = 'echo $HPSEARCH_TRIAL $MINE $PWD > "$HPSEARCH_TRIAL_DIR/told"; echo oh >&2'
    result = tune(f"{script}; echo value=$HPSEARCH_SEED")
    assert len({trial.value for trial in result.trials}) == 3
    assert (folder(2) / "told").read_text() == f"2 kept {Path.cwd()}\n"
    assert (folder(2) / "stderr.log").read_text() == "oh\n"


def test_each_value_is_a_point_of_the_curve_and_the_last_is_the_result():
    result = tune(r"printf 'value=1\nbest_value=0\n50%%\r value = 2e0\r\nvalue=%s' $1", trials=1)
    (trial,) = result.study.trials
    assert list(trial.intermediate_values.values()) == [1, 2, trial.params["x"]]
    assert trial.value == trial.params["x"]


def test_several_values_give_a_front():
    result = tune("echo value=$1,$1", direction="minimize,maximize")
    assert [t.values for t in result.best] == sorted((t.params["x"],) * 2 for t in result.trials)


def test_a_retried_trial_finds_its_checkpoint_and_none_of_its_old_output(cli, spawn):
    script = """cd "$HPSEARCH_TRIAL_DIR"
        if [ -e checkpoint ]; then
            cmp checkpoint - <<< "$0 $HPSEARCH_SEED" && echo value=1; exit
        fi
        echo value=7; echo "$0 $HPSEARCH_SEED" > checkpoint; touch "$OLDPWD/saved"; sleep 600"""
    run = "tune", "--sampler=random", "--trials=1", "--param=x=0.0..1.0", "--json", "--"
    process = spawn(*run, "bash", "-c", script, "{x}")
    wait_for(Path("saved").exists)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    best = cli(*run, "bash", "-c", script, "{x}").json["best"][0]
    assert best["value"] == 1
    assert cli("trials", "--json").json == [best]
    assert (folder(0) / "stdout.log").read_text() == "value=7\nvalue=1\n"


@pytest.mark.parametrize(("state", "options"), [("pruned", {}), ("failed", {"timeout": "1s"})])
def test_a_pruned_or_timed_out_trial_ends_with_all_that_it_started(monkeypatch, state, options):
    monkeypatch.setenv("PYTHON", sys.executable)
    last = f"trap '' TERM; {CHILDREN} wait"
    # The next trial sees whether they have ended, before the end of the run could do it.
    check = (
        "for p in $(cat pids); do while grep -qs '^State:.[^Z]' /proc/$p/status; do :; done; done"
    )
    script = f"case $HPSEARCH_TRIAL in 20) {last};; 21) {check};; esac; echo value=0"
    result = tune(script, trials=22, pruner="none" if options else "asha", **options)
    assert [trial.state for trial in result.trials[20:]] == [state, "complete"]
    assert result.trials[20].error == ("it ran past the timeout of 1 s" if options else None)
    assert len(pids()) == 3
    assert_all_end(pids())


def test_what_a_finished_trial_left_in_the_background_ends():
    tune("sleep 600 & echo $! >> pids; echo value=1")
    assert_all_end(pids())


def test_each_way_of_failing_costs_one_trial_and_shows_its_error(storage):
    ways = {
        "echo value=1; echo no GPU >&2; exit 3": "it exited with status 3: no GPU",
        r"printf 'a\0b\377' >&2; exit 1": "it exited with status 1: a",
        'echo why >&2; rm -r "$HPSEARCH_TRIAL_DIR"; exit 1': "it exited with status 1: why",
        "kill -SEGV $$": "segmentation fault",
        "kill -KILL $$": "memory runs out",
        "echo loss=1": "no line such as value=0.31",
        "echo value=1; echo value=nan": "it gave nan",
        "echo 'value=tensor(1.)'": "not a number",
        "echo value=1,2": "--direction",
    }
    script = '[ $HPSEARCH_TRIAL = 0 ] && echo value=1 || . "./way-$HPSEARCH_TRIAL"'
    for number, way in enumerate([*ways, "echo value=1"], 1):
        Path(f"way-{number}").write_text(way)
    first, *failed, last = tune(script, trials=len(ways) + 2, pruner="none").trials
    assert (first.state, last.state) == ("complete", "complete")
    for trial, said in zip(failed, ways.values(), strict=True):
        assert (trial.state, trial.value) == ("failed", None)
        assert said in trial.error


def test_a_command_that_always_fails_stops_early_and_shows_its_errors(cli):
    script = "echo >> runs; echo first line >&2; echo last line >&2; exit 1"
    ran = cli(
        "tune", "--sampler=random", "--param=x=1..999", "--", "sh", "-c", script, "{x}", status=1
    )
    assert "first line\nlast line" in ran.err
    assert len(Path("runs").read_text()) < 20


def test_one_trial_runs_at_a_time_unless_jobs_asks_for_more():
    alone = tune("mkdir busy && sleep 0.02 && rmdir busy && echo value=1", pruner="none")
    assert len(alone.best) == 3
    meet = (
        "touch $HPSEARCH_TRIAL; until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.01; done; echo value=1"
    )
    assert len(tune(meet, jobs=3, timeout="60s").best) == 3


def test_sixteen_commands_at_once_make_the_study_that_one_at_a_time_makes():
    options = {"sampler": "tpe", "trials": 40, "window": 16, "pruner": "none"}
    meet = "touch $HPSEARCH_TRIAL; until [ -e 15 ] || [ ! -e wait ]; do sleep 0.05; done"
    one = tune(f"{meet}; echo value=$1", jobs=1, storage="one.db", **options)
    Path("15").unlink()
    Path("wait").touch()  # now the first fifteen cannot end before the sixteenth begins
    many = tune(f"{meet}; echo value=$1", jobs=16, timeout="60s", **options)
    assert essence(many.trials) == essence(one.trials)


def test_the_example_runs(cli, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    ran = cli(
        "tune", ROOT / "studies/descent-command.toml", "--sampler=random", "--trials=2", "--json"
    )
    assert ran.json["trials"]["complete"] == 2


def test_a_space_that_lists_none_cannot_be_exported(cli):
    hpsearch.tune(["printf", "value=1\\n%s", "{a}"], space={"a": [None, 1]}, sampler="random")
    assert "cannot hold None" in cli("export", "-o", "a.toml", status=2).err
