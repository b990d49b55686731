"""Time to a good model: whole commands of 100 trials, beside the peers, on the same folds.

python -m scripts.bench.clock boston iris --seeds 10 --plot clock.html
"""

import argparse
import os
import sys
import time
from datetime import UTC
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import optuna
from scipy.stats import sem

from scripts.bench.common import experiment_of, run_command, scratch, show, timed

SAMPLERS = ("tpe", "random", "grid", "gp")
PEERS = ("optuna", "sklearn")
WITHOUT_AVX512 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


class Run(NamedTuple):
    seconds: float
    ends: list[tuple[float, float]]  # the seconds and the loss of each complete trial

    def best_loss(self, by=np.inf):
        return min((loss for seconds, loss in self.ends if seconds <= by), default=np.inf)


def race(entrant, name, seed):
    with scratch() as folder:
        if entrant in PEERS:
            save_for_peers(name, seed, folder / "data.npz")
            script = Path(__file__).with_name(f"peer_{entrant}.py")
            command = [sys.executable, "-E", script, "data.npz", seed]  # without our PYTHONPATH
        else:
            command = run_command(
                name, sampler=entrant, seed=seed, space="core", trials=100, finalists=0
            )
        began, run = time.time(), timed(command, folder)
        ends = run.json if entrant in PEERS else stored_ends(folder, run.json["study"])
    return Run(run.seconds, [(end - began, loss) for end, loss in ends])


def save_for_peers(name, seed, path):
    dataset = experiment_of(name, seed=seed, space="core").dataset
    problem, rows = dataset.problem, np.arange(len(dataset.truth))
    valid = [np.isin(rows, split.valid) for split in problem.splits[: dataset.folds]]
    schedule = {"epochs": dataset.usual.epochs, "batch_size": dataset.usual.batch_size}
    unit = problem.loss_weights[0]
    np.savez(path, x=problem.x, y=problem.y, valid=valid, loss=problem.loss, unit=unit, **schedule)


def stored_ends(folder, study):
    stored = optuna.load_study(study_name=study, storage=f"sqlite:///{folder}/hpsearch.db")
    complete = stored.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    return [
        (trial.datetime_complete.astimezone(UTC).timestamp(), trial.value) for trial in complete
    ]


def compare(name, runs):
    """Ratios are geometric means over the seeds that both ran, against hpsearch's TPE."""
    header = ["seconds", "best loss", "time / tpe's", "least", "loss / tpe's", "standard error"]
    rows = [[name, "seeds", *header]]
    for entrant, theirs in runs.items():
        pairs = list(zip(theirs, runs["tpe"], strict=False))
        times = [a.seconds / b.seconds for a, b in pairs]
        losses = [a.best_loss() / b.best_loss() for a, b in pairs]
        own = median(run.seconds for run in theirs), median(run.best_loss() for run in theirs)
        ratios = geometric_mean(times), min(times), geometric_mean(losses)
        rows.append([entrant, len(pairs), *own, *ratios, float(sem(np.log(losses)))])
    show(*rows)


def plot(results, path):
    """Median best loss against seconds, over the seeds that every entrant ran."""
    from plotly.colors import qualitative
    from plotly.subplots import make_subplots

    figure = make_subplots(cols=len(results), subplot_titles=list(results))
    for column, runs in enumerate(results.values(), 1):
        seeds = min(map(len, runs.values()))
        for color, (entrant, theirs) in zip(qualitative.D3, runs.items(), strict=False):
            times = np.geomspace(0.3, max(run.seconds for run in theirs[:seeds]), 200)
            losses = [median(run.best_loss(by) for run in theirs[:seeds]) for by in times]
            label = f"{entrant} peer" if entrant in PEERS else f"hpsearch {entrant}"
            ending = {"mode": "lines+markers", "marker_size": [0] * (len(times) - 1) + [9]}
            style = {"line_color": color, "showlegend": column == 1, **ending}
            figure.add_scatter(x=times, y=losses, name=label, row=1, col=column, **style)
        lowest = min(median(map(Run.best_loss, theirs[:seeds])) for theirs in runs.values())
        figure.update_yaxes(range=[lowest * 0.97, lowest * 1.8], col=column)
    figure.update_xaxes(type="log", title="seconds", tickvals=[0.5, 1, 2, 5, 10, 20, 50])
    figure.update_layout(template="plotly_white", yaxis_title="best validation loss", margin_t=40)
    figure.write_html(path)


def imitate_avx2():
    """For every command from now on. The caches and the clock remain this processor's."""
    folders = [str(Path(__file__).with_name("avx2")), os.environ.get("PYTHONPATH")]
    os.environ.update(WITHOUT_AVX512, PYTHONPATH=os.pathsep.join(filter(None, folders)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", help="tasks, or files under $HPSEARCH_DATA/tables")
    parser.add_argument("--seeds", type=int, default=10, help="for TPE and the Optuna peer")
    parser.add_argument("--other-seeds", type=int, default=3, help="for the other entrants")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--plot", type=Path, help="an HTML file to write")
    parser.add_argument("--avx2", action="store_true", help="let no entrant use AVX-512")
    arguments, results = parser.parse_args(), {}
    if arguments.avx2:
        imitate_avx2()
    timed(run_command("iris", trials=1, finalists=0))  # compiles, if need be
    for name in arguments.names:
        runs = results[name] = {}
        for index in range(arguments.seeds):  # in turn, so that all meet the same noise
            for entrant in (
                (*SAMPLERS, *PEERS) if index < arguments.other_seeds else ("tpe", "optuna")
            ):
                runs.setdefault(entrant, []).append(
                    race(entrant, name, arguments.first_seed + index)
                )
        compare(name, runs)
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
