"""The default run on each public table, beside scikit-learn's default models on the same rows.

python -m scripts.bench.tables
"""

import logging
import warnings
from statistics import geometric_mean

from sklearn.neural_network import MLPClassifier, MLPRegressor

from hpsearch.tabular.losses import row_losses
from scripts.bench.common import TARGETS, experiment_of, run_command, show, timed

SEED = 1000


def default_mlp_loss(dataset):
    """It gets the encoded inputs and a standardised target, which only helps it."""
    problem, target, test = dataset.problem, dataset.encoding.target, dataset.test
    y = problem.y.argmax(axis=1) if target.kind == "multiclass" else problem.y.squeeze()
    if target.is_numeric:
        scaled = MLPRegressor(random_state=0).fit(problem.x, y).predict(dataset.test_x)
        outputs = scaled.reshape(test.truth.shape) * target.scale + target.center
    else:
        outputs = MLPClassifier(random_state=0).fit(problem.x, y).predict_proba(dataset.test_x)
    return float(row_losses(problem.loss, test.truth, outputs[:, -target.outputs :]).mean())


def main():
    rows = []
    for name in TARGETS:
        run, mlp = (
            timed(run_command(name, seed=SEED)),
            default_mlp_loss(experiment_of(name, seed=SEED).dataset),
        )
        ours, theirs = (
            run.json["test"]["loss"],
            [*map(run.json["baselines"].get, ("linear", "boosting")), mlp],
        )
        rows.append([name, run.seconds, ours, *theirs, ours / min(theirs), ours / mlp])
    means = [geometric_mean(row[column] for row in rows) for column in (-2, -1)]
    header = ["test loss", "seconds", "hpsearch", "linear", "boosting", "MLP", "/ best", "/ MLP"]
    show(header, *rows, ["geometric mean", *[""] * 5, *means])


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    main()
