"""An objective written for Optuna: a linear classifier of digits, trained an epoch at a time."""

import optuna
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split

x, y = load_digits(return_X_y=True)
x_train, x_valid, y_train, y_valid = train_test_split(x / 16, y, random_state=0)


def objective(trial):
    penalty = trial.suggest_categorical("penalty", ["l2", "elasticnet"])
    model = SGDClassifier(
        penalty=penalty,
        alpha=trial.suggest_float("alpha", 1e-6, 1e-1, log=True),
        l1_ratio=trial.suggest_float("l1_ratio", 0, 1) if penalty == "elasticnet" else 0,
        random_state=0,
    )
    for epoch in range(10):
        accuracy = model.partial_fit(x_train, y_train, classes=range(10)).score(x_valid, y_valid)
        trial.report(accuracy, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return accuracy
