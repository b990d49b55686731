# For editors. scripts/make_keywords.py writes this from api/calls.py and the settings.

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from hpsearch.api.outcome import Outcome
from hpsearch.model.model import Model

def run(
    source: Any,
    *,
    progress: bool = True,
    sampler: Literal["grid", "random", "tpe", "gp", "auto"] | None = None,
    trials: int | None = None,
    time: float | str | None = None,
    param: Mapping[str, Any] | str | Sequence[str] | None = None,
    space: Mapping[str, Any] | str | None = None,
    folds: int | None = None,
    pruner: Literal["asha", "none"] | None = None,
    patience: int | None = None,
    finalists: int | None = None,
    threshold: float | str | None = None,
    metric: Literal[
        "rmse",
        "mse",
        "mae",
        "rmsle",
        "r2",
        "auc",
        "average_precision",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "fpr",
        "cost",
        "exact_match",
    ]
    | None = None,
    loss: str | None = None,
    unscaled_target: bool | None = None,
    seed: int | None = None,
    window: int | None = None,
    study: str | None = None,
    from_: str | None = None,
    network: str | Callable[..., Any] | None = None,
    target: str | int | Sequence[str | int] | None = None,
    test: Any | None = None,
    holdout: float | None = None,
    drop: str | int | Sequence[str | int] | None = None,
    column: Mapping[str, str] | str | Sequence[str] | None = None,
    all_columns: bool | None = None,
    kind: Literal["regression", "binary", "multiclass", "multilabel", "multitarget"] | None = None,
    positive: str | float | None = None,
    weight: str | None = None,
    group: str | None = None,
    order_by: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: Literal["yes", "no"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    sheet: str | None = None,
    jobs: int | None = None,
    engine: Literal["auto", "compiled", "torch", "packed"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    cluster: str | None = None,
    storage: str | PathLike[str] | None = None,
) -> Outcome:
    """Run or resume a study of networks. Notes and warnings go to the `hpsearch` logger.

    >>> result = hpsearch.run(frame, target="churn", space={"units": "16..128"}, trials=30)
    >>> result.best[0].params, result.test, result.model.predict(frame)

    Args:
        source: A DataFrame, a table file, a study file, or "boston", "phishing" or "iris".
        progress: Whether a long run shows a bar, in a terminal or a notebook.
        sampler: How configurations are picked. auto, which tune defaults to, chooses by the
            space. [default: tpe]
        trials: The study's total over all runs. [default: 100; a grid's size; strong takes
            fewer]
        time: Start no trial after this long, then finish and report.
        param: Replace a dimension: units=10,20,50 or lr=1e-4..1e-1 or depth=2.
        space: strong tunes a network made for tables; core, a plain one's units, lr, depth and
            optimizer; wide, all of the plain one. [default: strong, or core for the three
            tasks] Or a dict of dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which
            is all that your own objective takes.
        folds: Validation folds; 1 is one 80/20 split. [default: by the space and the table]
        pruner: Whether weak trials end early. [default: asha; none in a grid or the strong
            space]
        patience: End a trial after N epochs without gain; 0 never does. [default: by the space]
        finalists: Make the model from the best K; 0 skips that and the test. [default: by the
            space]
        threshold: For two classes: a probability, f1, recall=0.9, precision=0.9 or cost=FP:FN.
            [default: 0.5]
        metric: What ranks the trials, weights the ensemble and decides the verdict: rmse, mse,
            mae, rmsle, r2, auc, average_precision, accuracy, precision, recall, f1, fpr, cost,
            exact_match. [default: the loss]
        loss: What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or
            quantile=0.9. [default: mse, or the one that suits --metric]
        unscaled_target: Train on a numeric target in its own units.
        seed: Fixes the splits, the sampler and the weights. [default: 0]
        window: How many trials may be in flight at first. It changes the study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        target: The columns to predict: names, or 1-based positions.
        test: A table of test rows.
        holdout: The share of rows held back for the test, without --test. [default: 0.2]
        drop: Columns to leave out.
        column: Say what a column is: number, category, date or id.
        all_columns: Use every column as an input, even those that look like ids.
        kind: What sort of target it is. [default: inferred]
        positive: Of two classes, the one to detect. [default: yes, true, 1 or the rarer]
        weight: How much each row counts, in training, validation and the test.
        group: Keep rows that share this column on one side of every split.
        order_by: Validate and test on the rows that come later by this column.
        missing: A value that stands for missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: What 1,234 means. [default: inferred]
        dates: What 01/02/2024 means. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        jobs: Trials at once. [default: the usable cores for networks, and 1 for your own
            objective]
        engine: What trains the networks. [default: auto]
        device: Where they train. [default: cpu]
        cluster: Train on the Dask cluster with this scheduler.
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """

def tune(
    objective: Any,
    *,
    progress: bool = True,
    sampler: Literal["grid", "random", "tpe", "gp", "auto"] | None = None,
    trials: int | None = None,
    time: float | str | None = None,
    param: Mapping[str, Any] | str | Sequence[str] | None = None,
    space: Mapping[str, Any] | str | None = None,
    pruner: Literal["asha", "none"] | None = None,
    seed: int | None = None,
    window: int | None = None,
    study: str | None = None,
    from_: str | None = None,
    direction: str | Sequence[str] | None = None,
    timeout: float | str | None = None,
    directory: str | PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    storage: str | PathLike[str] | None = None,
) -> Outcome:
    """Run or resume a study of your own objective.

    >>> result = hpsearch.tune(lambda trial: trial.suggest_float("x", -1, 1) ** 2, trials=20)
    >>> result.best[0].params, result.best[0].value

    Args:
        objective: A function of a trial, as written for Optuna; its name, such as
            "train.py:objective"; a command, as a list of words; or a study file.
        progress: Whether a long run shows a bar, in a terminal or a notebook.
        sampler: How configurations are picked. auto, which tune defaults to, chooses by the
            space. [default: tpe]
        trials: The study's total over all runs. [default: 100; a grid's size; strong takes
            fewer]
        time: Start no trial after this long, then finish and report.
        param: Replace a dimension: units=10,20,50 or lr=1e-4..1e-1 or depth=2.
        space: strong tunes a network made for tables; core, a plain one's units, lr, depth and
            optimizer; wide, all of the plain one. [default: strong, or core for the three
            tasks] Or a dict of dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which
            is all that your own objective takes.
        pruner: Whether weak trials end early. [default: asha; none in a grid or the strong
            space]
        seed: Fixes the splits, the sampler and the weights. [default: 0]
        window: How many trials may be in flight at first. It changes the study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        direction: Of the value, or of each of several. [default: minimize]
        timeout: Fail a trial that runs for longer.
        directory: Where the code runs. [default: here, or beside the study file]
        jobs: Trials at once. [default: the usable cores for networks, and 1 for your own
            objective]
        cluster: Train on the Dask cluster with this scheduler.
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """

def submit(
    source: Any,
    *,
    sampler: Literal["grid", "random", "tpe", "gp", "auto"] | None = None,
    trials: int | None = None,
    time: float | str | None = None,
    param: Mapping[str, Any] | str | Sequence[str] | None = None,
    space: Mapping[str, Any] | str | None = None,
    folds: int | None = None,
    pruner: Literal["asha", "none"] | None = None,
    patience: int | None = None,
    finalists: int | None = None,
    threshold: float | str | None = None,
    metric: Literal[
        "rmse",
        "mse",
        "mae",
        "rmsle",
        "r2",
        "auc",
        "average_precision",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "fpr",
        "cost",
        "exact_match",
    ]
    | None = None,
    loss: str | None = None,
    unscaled_target: bool | None = None,
    seed: int | None = None,
    window: int | None = None,
    study: str | None = None,
    from_: str | None = None,
    network: str | Callable[..., Any] | None = None,
    direction: str | Sequence[str] | None = None,
    timeout: float | str | None = None,
    directory: str | PathLike[str] | None = None,
    target: str | int | Sequence[str | int] | None = None,
    test: Any | None = None,
    holdout: float | None = None,
    drop: str | int | Sequence[str | int] | None = None,
    column: Mapping[str, str] | str | Sequence[str] | None = None,
    all_columns: bool | None = None,
    kind: Literal["regression", "binary", "multiclass", "multilabel", "multitarget"] | None = None,
    positive: str | float | None = None,
    weight: str | None = None,
    group: str | None = None,
    order_by: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: Literal["yes", "no"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    sheet: str | None = None,
    jobs: int | None = None,
    storage: str | PathLike[str] | None = None,
) -> str:
    """Check a study and queue it for a worker, without training. Gives the study's name.

    >>> name = hpsearch.submit("churn.csv", target="churn", trials=200)

    Args:
        source: A table file, a study file, a task, "train.py:objective", or a command as a list
            of words. A worker cannot reach a DataFrame or a function in memory.
        sampler: How configurations are picked. auto, which tune defaults to, chooses by the
            space. [default: tpe]
        trials: The study's total over all runs. [default: 100; a grid's size; strong takes
            fewer]
        time: Start no trial after this long, then finish and report.
        param: Replace a dimension: units=10,20,50 or lr=1e-4..1e-1 or depth=2.
        space: strong tunes a network made for tables; core, a plain one's units, lr, depth and
            optimizer; wide, all of the plain one. [default: strong, or core for the three
            tasks] Or a dict of dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which
            is all that your own objective takes.
        folds: Validation folds; 1 is one 80/20 split. [default: by the space and the table]
        pruner: Whether weak trials end early. [default: asha; none in a grid or the strong
            space]
        patience: End a trial after N epochs without gain; 0 never does. [default: by the space]
        finalists: Make the model from the best K; 0 skips that and the test. [default: by the
            space]
        threshold: For two classes: a probability, f1, recall=0.9, precision=0.9 or cost=FP:FN.
            [default: 0.5]
        metric: What ranks the trials, weights the ensemble and decides the verdict: rmse, mse,
            mae, rmsle, r2, auc, average_precision, accuracy, precision, recall, f1, fpr, cost,
            exact_match. [default: the loss]
        loss: What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or
            quantile=0.9. [default: mse, or the one that suits --metric]
        unscaled_target: Train on a numeric target in its own units.
        seed: Fixes the splits, the sampler and the weights. [default: 0]
        window: How many trials may be in flight at first. It changes the study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        direction: Of the value, or of each of several. [default: minimize]
        timeout: Fail a trial that runs for longer.
        directory: Where the code runs. [default: here, or beside the study file]
        target: The columns to predict: names, or 1-based positions.
        test: A table of test rows.
        holdout: The share of rows held back for the test, without --test. [default: 0.2]
        drop: Columns to leave out.
        column: Say what a column is: number, category, date or id.
        all_columns: Use every column as an input, even those that look like ids.
        kind: What sort of target it is. [default: inferred]
        positive: Of two classes, the one to detect. [default: yes, true, 1 or the rarer]
        weight: How much each row counts, in training, validation and the test.
        group: Keep rows that share this column on one side of every split.
        order_by: Validate and test on the rows that come later by this column.
        missing: A value that stands for missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: What 1,234 means. [default: inferred]
        dates: What 01/02/2024 means. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        jobs: Trials at once. [default: the usable cores for networks, and 1 for your own
            objective]
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """

def work(
    *,
    until_idle: bool = True,
    allow_code: bool = False,
    progress: bool = True,
    network: str | Callable[..., Any] | None = None,
    jobs: int | None = None,
    engine: Literal["auto", "compiled", "torch", "packed"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    cluster: str | None = None,
    storage: str | PathLike[str] | None = None,
) -> list[Outcome]:
    """Work through the unfinished studies, and give their results.

    It goes on past a study that fails, and raises a `SearchError` for all of those at the end.

    >>> for result in hpsearch.work(jobs=4):
    ...     print(result.name, result.test)

    Args:
        until_idle: Whether to return once no study is left, instead of waiting for more.
        allow_code: Whether to run the functions and commands that studies name. This trusts
            whoever can write to the database.
        progress: Whether a long run shows a bar, in a terminal or a notebook.
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        jobs: Trials at once. [default: the usable cores for networks, and 1 for your own
            objective]
        engine: What trains the networks. [default: auto]
        device: Where they train. [default: cpu]
        cluster: Train on the Dask cluster with this scheduler.
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """

def evaluate(
    model: Outcome | Model | str | PathLike[str],
    table: Any,
    *,
    against: Outcome | Model | str | PathLike[str] | None = None,
    threshold: float | str | None = None,
    network: str | Callable[..., Any] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: Literal["yes", "no"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    sheet: str | None = None,
    storage: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Score a model on labelled rows, with intervals. Gives what `evaluate --json` prints.

    >>> hpsearch.evaluate("churn-tpe-2", this_month, against="churn-tpe")["comparisons"]

    Args:
        model: A result, its model, a study's name or a .safetensors file.
        table: A DataFrame or a table file, with the target among its columns.
        against: Another model, to compare with on the same rows.
        threshold: For two classes: a probability, f1, recall=0.9, precision=0.9 or cost=FP:FN.
            [default: 0.5]
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        missing: A value that stands for missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: What 1,234 means. [default: inferred]
        dates: What 01/02/2024 means. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """
