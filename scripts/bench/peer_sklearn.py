"""scikit-learn's halving search over its MLP: `python peer_sklearn.py DATA.npz SEED`.

It gets hpsearch's encoded rows and folds, and as much of the space as the MLP has: three of the
six optimizers. It scores a network after its last epoch, having no notion of the best one.
"""

import json
import sys
import time
import warnings

import numpy as np
from scipy.stats import loguniform
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingRandomSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor

# By optimizer: the base learning rate, the solver and the momentum.
OPTIMIZERS = [(0.03, "sgd", 0.0), (0.003, "sgd", 0.9), (0.001, "adam", 0.9)]


def main(path, seed):
    warnings.simplefilter("ignore")
    data = dict(np.load(path))
    numeric, y, epochs = data["loss"] == "mse", data["y"], int(data["epochs"])
    widths = np.geomspace(4, 256, 40).round().astype(int)
    shapes = [(units,) * depth for units in widths for depth in (1, 2, 3)]
    space = [
        {"hidden_layer_sizes": shapes, "solver": [solver], "momentum": [momentum]}
        | {"learning_rate_init": loguniform(base * 0.03, base * 30)}
        for base, solver, momentum in OPTIMIZERS
    ]
    model = (MLPRegressor if numeric else MLPClassifier)(
        alpha=0, batch_size=int(data["batch_size"]), nesterovs_momentum=False, random_state=seed
    )
    search = HalvingRandomSearchCV(
        model,
        space,
        n_candidates=100,
        resource="max_iter",
        min_resources=max(epochs // 27, epochs // 9 if epochs < 100 else 1),
        max_resources=epochs,
        cv=[(np.flatnonzero(~valid), np.flatnonzero(valid)) for valid in data["valid"]],
        scoring="neg_mean_squared_error" if numeric else "neg_log_loss",
        error_score=-1e9,
        refit=False,
        return_train_score=False,
        n_jobs=-1,
        random_state=seed,
    )
    search.fit(data["x"], y.argmax(axis=1) if y.shape[1] > 1 else y[:, 0])
    best = -np.nanmax(search.cv_results_["mean_test_score"]) * float(data["unit"])
    print(json.dumps([(time.time(), best)]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
