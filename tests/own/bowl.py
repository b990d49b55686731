"""A quick objective for fault tests. Trial n waits, with a child, while the file hold-n exists."""

import subprocess
from pathlib import Path

HOLD = 'echo $PPID $$ > "held-$0"; while [ -e "hold-$0" ]; do echo >> rounds; sleep 0.02; done'


def objective(trial):
    x = trial.suggest_float("x", -1, 1)
    if trial.suggest_categorical("shape", ["plain", "shifted"]) == "shifted":
        x += trial.suggest_int("shift", 0, 2)
    if Path(f"hold-{trial.number}").exists():
        subprocess.run(["sh", "-c", HOLD, str(trial.number)])
    return x * x + trial.seed / 1e12
