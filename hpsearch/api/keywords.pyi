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
        sampler: How to pick the configurations to try. auto is only for tune, and is its
            default. [default: tpe]
        trials: How many configurations to try, counting earlier runs of the study. [default: up
            to 10 in the strong space, the whole of a grid, and otherwise 100]
        time: Start no trial after this long, then finish and report.
        param: Set the values of a hyperparameter, as in units=10,20,50 or lr=1e-4..1e-1 or
            depth=2.
        space: What to search. strong tunes a network made for tables. core tunes a plain
            network's units, lr, depth and optimizer, and wide adds its other hyperparameters.
            [default: strong, or core for the three tasks and for a grid] Or a dict of
            dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which is all that your
            own objective takes.
        folds: How many folds to cross-validate on; 1 means a single 80/20 split. [default:
            depends on the space and the table]
        pruner: asha stops weak trials early. [default: asha, or none in a grid or the strong
            space]
        patience: Stop a trial after N epochs without improvement; 0 turns this off. [default:
            depends on the space]
        finalists: Make the model from the best K trials; 0 skips the model and the test.
            [default: 20 in the strong space, and otherwise 5]
        threshold: When to predict the positive of two classes. Give a probability, or f1,
            recall=0.9, precision=0.9, or the costs of a false alarm and a miss as in cost=1:5.
            [default: the stored threshold, or 0.5]
        metric: What ranks the trials, weights the ensemble and decides the verdict: rmse, mse,
            mae, rmsle, r2, auc, average_precision, accuracy, precision, recall, f1, fpr, cost,
            exact_match. [default: the loss]
        loss: What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or
            quantile=0.9. [default: mse, or the one that suits --metric]
        unscaled_target: Do not standardise a numeric target for training.
        seed: The random seed of the splits, the sampler and the networks. [default: 0]
        window: How many trials may run before earlier results are known. A wider window keeps
            more cores busy, and makes a different study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        target: The columns to predict: names, or 1-based positions.
        test: A table of test rows, to use in place of --holdout.
        holdout: The share of rows held back for the test, without --test. [default: 0.2]
        drop: Columns to leave out.
        column: Say what a column is: number, category, date or id.
        all_columns: Use every column as an input, even those that look like ids.
        kind: What sort of target it is. [default: inferred]
        positive: Of two classes, the one to detect. [default: yes, true, 1 or the rarer]
        weight: How much each row counts, in training, validation and the test.
        group: Keep rows that share this column on one side of every split.
        order_by: Validate and test on the rows that come later by this column.
        missing: A value that means a cell is missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: The decimal mark, which decides what 1,234 means. [default: inferred]
        dates: The order of dates such as 01/02/2024. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        jobs: How many trials to run at once. [default: one for each core, or 1 for your own
            code]
        engine: What trains the networks. [default: auto]
        device: Where the networks train. [default: cpu]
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
        sampler: How to pick the configurations to try. auto is only for tune, and is its
            default. [default: tpe]
        trials: How many configurations to try, counting earlier runs of the study. [default: up
            to 10 in the strong space, the whole of a grid, and otherwise 100]
        time: Start no trial after this long, then finish and report.
        param: Set the values of a hyperparameter, as in units=10,20,50 or lr=1e-4..1e-1 or
            depth=2.
        space: What to search. strong tunes a network made for tables. core tunes a plain
            network's units, lr, depth and optimizer, and wide adds its other hyperparameters.
            [default: strong, or core for the three tasks and for a grid] Or a dict of
            dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which is all that your
            own objective takes.
        pruner: asha stops weak trials early. [default: asha, or none in a grid or the strong
            space]
        seed: The random seed of the splits, the sampler and the networks. [default: 0]
        window: How many trials may run before earlier results are known. A wider window keeps
            more cores busy, and makes a different study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        direction: Whether lower or higher values are better. Give one for each objective.
            [default: minimize]
        timeout: Fail a trial that runs for longer.
        directory: Where the code runs. [default: here, or beside the study file]
        jobs: How many trials to run at once. [default: one for each core, or 1 for your own
            code]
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
        sampler: How to pick the configurations to try. auto is only for tune, and is its
            default. [default: tpe]
        trials: How many configurations to try, counting earlier runs of the study. [default: up
            to 10 in the strong space, the whole of a grid, and otherwise 100]
        time: Start no trial after this long, then finish and report.
        param: Set the values of a hyperparameter, as in units=10,20,50 or lr=1e-4..1e-1 or
            depth=2.
        space: What to search. strong tunes a network made for tables. core tunes a plain
            network's units, lr, depth and optimizer, and wide adds its other hyperparameters.
            [default: strong, or core for the three tasks and for a grid] Or a dict of
            dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which is all that your
            own objective takes.
        folds: How many folds to cross-validate on; 1 means a single 80/20 split. [default:
            depends on the space and the table]
        pruner: asha stops weak trials early. [default: asha, or none in a grid or the strong
            space]
        patience: Stop a trial after N epochs without improvement; 0 turns this off. [default:
            depends on the space]
        finalists: Make the model from the best K trials; 0 skips the model and the test.
            [default: 20 in the strong space, and otherwise 5]
        threshold: When to predict the positive of two classes. Give a probability, or f1,
            recall=0.9, precision=0.9, or the costs of a false alarm and a miss as in cost=1:5.
            [default: the stored threshold, or 0.5]
        metric: What ranks the trials, weights the ensemble and decides the verdict: rmse, mse,
            mae, rmsle, r2, auc, average_precision, accuracy, precision, recall, f1, fpr, cost,
            exact_match. [default: the loss]
        loss: What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or
            quantile=0.9. [default: mse, or the one that suits --metric]
        unscaled_target: Do not standardise a numeric target for training.
        seed: The random seed of the splits, the sampler and the networks. [default: 0]
        window: How many trials may run before earlier results are known. A wider window keeps
            more cores busy, and makes a different study. [default: 8]
        study: The study's name. [default: derived, such as boston-tpe]
        from_: Try that study's best configurations first.
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        direction: Whether lower or higher values are better. Give one for each objective.
            [default: minimize]
        timeout: Fail a trial that runs for longer.
        directory: Where the code runs. [default: here, or beside the study file]
        target: The columns to predict: names, or 1-based positions.
        test: A table of test rows, to use in place of --holdout.
        holdout: The share of rows held back for the test, without --test. [default: 0.2]
        drop: Columns to leave out.
        column: Say what a column is: number, category, date or id.
        all_columns: Use every column as an input, even those that look like ids.
        kind: What sort of target it is. [default: inferred]
        positive: Of two classes, the one to detect. [default: yes, true, 1 or the rarer]
        weight: How much each row counts, in training, validation and the test.
        group: Keep rows that share this column on one side of every split.
        order_by: Validate and test on the rows that come later by this column.
        missing: A value that means a cell is missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: The decimal mark, which decides what 1,234 means. [default: inferred]
        dates: The order of dates such as 01/02/2024. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        jobs: How many trials to run at once. [default: one for each core, or 1 for your own
            code]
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
        jobs: How many trials to run at once. [default: one for each core, or 1 for your own
            code]
        engine: What trains the networks. [default: auto]
        device: Where the networks train. [default: cpu]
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
        threshold: When to predict the positive of two classes. Give a probability, or f1,
            recall=0.9, precision=0.9, or the costs of a false alarm and a miss as in cost=1:5.
            [default: the stored threshold, or 0.5]
        network: Your own network: build(params, inputs, outputs) returns an nn.Module.
        missing: A value that means a cell is missing, such as -200.
        encoding: A text file's encoding. [default: utf-8]
        separator: A text file's separator, or tab or space. [default: inferred]
        header: Whether the table has a row of names. [default: inferred]
        decimal: The decimal mark, which decides what 1,234 means. [default: inferred]
        dates: The order of dates such as 01/02/2024. [default: inferred]
        sheet: A workbook's sheet. [default: the only one with data]
        storage: The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]
    """
