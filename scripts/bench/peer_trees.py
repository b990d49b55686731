"""What a user would otherwise run, with its defaults. It imports nothing of hpsearch.

    python peer_trees.py catboost|lightgbm|linear|autogluon TARGET KIND

It reads train.csv and test.csv, and prints the test MSE or log loss.
"""

import json
import sys

import numpy as np
import pandas as pd


def catboost(x, y, test, is_regression):
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = list(x.select_dtypes(exclude="number"))
    x, test = (
        rows.astype(dict.fromkeys(text, str)).fillna(dict.fromkeys(text, "")) for rows in (x, test)
    )
    make = CatBoostRegressor if is_regression else CatBoostClassifier
    return _predicted(make(cat_features=text, verbose=0, allow_writing_files=False), x, y, test)


def lightgbm(x, y, test, is_regression):
    from lightgbm import LGBMClassifier, LGBMRegressor

    text = dict.fromkeys(x.select_dtypes(exclude="number"), "category")
    x, test = (rows.astype(text).set_axis(range(x.shape[1]), axis=1) for rows in (x, test))
    return _predicted((LGBMRegressor if is_regression else LGBMClassifier)(verbose=-1), x, y, test)


def linear(x, y, test, is_regression):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = list(x.select_dtypes("number"))
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (scaled, numbers), remainder=OneHotEncoder(handle_unknown="ignore"), sparse_threshold=0
    )
    model = (
        RidgeCV(np.logspace(-3, 4, 15))
        if is_regression
        else LogisticRegressionCV(Cs=np.logspace(-3, 2, 6), scoring="neg_log_loss", max_iter=300)
    )
    return _predicted(make_pipeline(columns, model), x, y, test)


def autogluon(x, y, test, is_regression):
    from autogluon.tabular import TabularPredictor

    kind = "regression" if is_regression else "binary" if y.nunique() == 2 else "multiclass"
    metric = "mean_squared_error" if is_regression else "log_loss"
    model = TabularPredictor(y.name, kind, metric, verbosity=0).fit(x.join(y))
    return model.predict(test).to_numpy() if is_regression else model.predict_proba(test)


def _predicted(model, x, y, test):
    model.fit(x, y)
    if hasattr(model, "predict_proba"):
        return pd.DataFrame(model.predict_proba(test), columns=model.classes_)
    return model.predict(test)


def main(peer, target, kind):
    train, test = (pd.read_csv(f"{name}.csv") for name in ("train", "test"))
    is_regression = kind == "regression"
    if not is_regression:
        train, test = (rows.astype({target: str}) for rows in (train, test))
        test = test[test[target].isin(train[target])]
    y, truth = train.pop(target), test.pop(target)
    said = globals()[peer](train, y, test, is_regression)
    if is_regression:
        return np.mean((said - truth) ** 2)
    chances = said.to_numpy()[np.arange(len(truth)), said.columns.get_indexer(truth)]
    return -np.log(chances.clip(1e-7, 1 - 1e-7)).mean()


if __name__ == "__main__":
    print(json.dumps(float(main(*sys.argv[1:]))))
