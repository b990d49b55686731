"""For editors. scripts/make_keywords.py writes this file from core/settings.py."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict


class _ForRunSubmit(TypedDict, total=False):
    folds: int | None
    """Validation folds; 1 is one 80/20 split. [default: by the space and the table]"""
    patience: int | None
    """End a trial after N epochs without gain; 0 never does. [default: by the space]"""
    finalists: int | None
    """Make the model from the best K; 0 skips that and the test. [default: by the space]"""
    threshold: float | str | None
    """For two classes: a probability, f1, recall=0.9, precision=0.9 or cost=FP:FN. [default:
    0.5]"""
    metric: (
        Literal[
            "rmse",
            "mse",
            "mae",
            "rmsle",
            "r2",
            "auc",
            "average_precision",
            "accuracy",
            "balanced_accuracy",
            "precision",
            "recall",
            "f1",
            "fpr",
            "cost",
            "exact_match",
        ]
        | None
    )
    """What ranks the trials, weights the ensemble and decides the verdict: rmse, mse, mae, rmsle,
    r2, auc, average_precision, accuracy, balanced_accuracy, precision, recall, f1, fpr, cost,
    exact_match. [default: the loss]"""
    loss: str | None
    """What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or quantile=0.9.
    [default: mse, or the one that suits --metric]"""
    unscaled_target: bool | None
    """Train on a numeric target in its own units."""
    target: str | int | Sequence[str | int] | None
    """The columns to predict: names, or 1-based positions."""
    test: Any | None
    """A table of test rows."""
    holdout: float | None
    """The share of rows held back for the test, without --test. [default: 0.2]"""
    drop: str | int | Sequence[str | int] | None
    """Columns to leave out."""
    column: Mapping[str, str] | str | Sequence[str] | None
    """Say what a column is: number, category, date or id."""
    all_columns: bool | None
    """Use every column as an input, even those that look like ids."""
    kind: Literal["regression", "binary", "multiclass", "multilabel", "multitarget"] | None
    """What sort of target it is. [default: inferred]"""
    positive: str | float | None
    """Of two classes, the one to detect. [default: yes, true, 1 or the rarer]"""
    weight: str | None
    """How much each row counts, in training, validation and the test."""
    group: str | None
    """Keep rows that share this column on one side of every split."""
    order_by: str | None
    """Validate and test on the rows that come later by this column."""
    missing: str | float | Sequence[str | float] | None
    """A value that stands for missing, such as -200."""
    encoding: str | None
    """A text file's encoding. [default: utf-8]"""
    separator: str | None
    """A text file's separator, or tab or space. [default: inferred]"""
    header: Literal["yes", "no"] | None
    """Whether the table has a row of names. [default: inferred]"""
    decimal: Literal["point", "comma"] | None
    """What 1,234 means. [default: inferred]"""
    dates: Literal["day-first", "month-first", "year-first"] | None
    """What 01/02/2024 means. [default: inferred]"""
    sheet: str | None
    """A workbook's sheet. [default: the only one with data]"""


class _ForRunSubmitWork(TypedDict, total=False):
    network: str | Callable[..., Any] | None
    """Your own network: build(params, inputs, outputs) returns an nn.Module."""


class _ForRunTuneSubmit(TypedDict, total=False):
    sampler: Literal["grid", "random", "tpe", "gp", "auto"] | None
    """How configurations are picked. auto, which tune defaults to, chooses by the space. [default:
    tpe]"""
    trials: int | None
    """The study's total over all runs. [default: 100; a grid's size; strong takes fewer]"""
    time: float | str | None
    """Start no trial after this long, then finish and report."""
    param: Mapping[str, Any] | str | Sequence[str] | None
    """Replace a dimension: units=10,20,50 or lr=1e-4..1e-1 or depth=2."""
    space: Mapping[str, Any] | str | None
    """strong tunes a network made for tables; core, a plain one's units, lr, depth and optimizer;
    wide, all of the plain one. [default: strong, or core for the three tasks] Or a dict of
    dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which is all that your own objective
    takes."""
    pruner: Literal["asha", "none"] | None
    """Whether weak trials end early. [default: asha; none in the strong space]"""
    seed: int | None
    """Fixes the splits, the sampler and the weights. [default: 0]"""
    window: int | None
    """How many trials may be in flight at first. It changes the study. [default: 8]"""
    study: str | None
    """The study's name. [default: derived, such as boston-tpe]"""
    from_: str | None
    """Try that study's best configurations first."""


class _ForRunTuneSubmitWork(TypedDict, total=False):
    jobs: int | None
    """Trials at once. [default: the usable cores for networks, and 1 for your own objective]"""
    storage: str | PathLike[str] | None
    """The database. [default: $HPSEARCH_STORAGE, or hpsearch.db]"""


class _ForRunTuneWork(TypedDict, total=False):
    cluster: str | None
    """Train on the Dask cluster with this scheduler."""


class _ForRunWork(TypedDict, total=False):
    engine: Literal["auto", "compiled", "torch", "packed"] | None
    """What trains the networks. [default: auto]"""
    device: Literal["cpu", "cuda"] | None
    """Where they train. [default: cpu]"""


class _ForTuneSubmit(TypedDict, total=False):
    direction: str | Sequence[str] | None
    """Of the value, or of each of several. [default: minimize]"""
    timeout: float | str | None
    """Fail a trial that runs for longer."""
    directory: str | PathLike[str] | None
    """Where the code runs. [default: here, or beside the study file]"""


class RunOptions(
    _ForRunSubmit,
    _ForRunSubmitWork,
    _ForRunTuneSubmit,
    _ForRunTuneSubmitWork,
    _ForRunTuneWork,
    _ForRunWork,
): ...


class TuneOptions(_ForRunTuneSubmit, _ForRunTuneSubmitWork, _ForRunTuneWork, _ForTuneSubmit): ...


class SubmitOptions(
    _ForRunSubmit, _ForRunSubmitWork, _ForRunTuneSubmit, _ForRunTuneSubmitWork, _ForTuneSubmit
): ...


class WorkOptions(_ForRunSubmitWork, _ForRunTuneSubmitWork, _ForRunTuneWork, _ForRunWork): ...
