"""The command line, except that trial n of a network waits while the file hold-n exists."""

import os
import time
from pathlib import Path

from hpsearch.cli import main
from hpsearch.core.objective import SingleRun, finish
from hpsearch.tabular.objective import NetworkObjective

usual_start = NetworkObjective.start


def start(objective, trial, stop):
    run, hold = usual_start(objective, trial, stop), Path(f"hold-{trial.number}")

    def held():
        Path(f"held-{trial.number}").write_text(str(os.getpid()))
        while hold.exists():  # deaf to `stop`, as a long batch is
            with Path("rounds").open("a") as rounds:
                rounds.write("\n")
            time.sleep(0.02)
        return finish(run, stop)

    return SingleRun(held) if hold.exists() else run


NetworkObjective.start = start
if __name__ == "__main__":
    main()
