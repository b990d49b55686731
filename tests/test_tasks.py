"""The built-in tasks hold the published rows."""

from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
from sklearn import datasets
from sklearn.utils import Bunch

from hpsearch import InputError
from hpsearch.core.settings import Settings
from hpsearch.data.tasks import load_task


def load(name):
    return load_task(name, Settings(), as_signal=False)


@pytest.fixture
def no_phishing_file(monkeypatch, tmp_path):
    def hide():
        monkeypatch.delenv("HPSEARCH_DATA", raising=False)
        monkeypatch.setenv("HPSEARCH_CACHE", str(tmp_path))

    return hide


def test_boston_is_the_books_split_without_the_race_column():
    boston = load("boston")
    assert (boston.problem.x.shape, len(boston.test_x)) == ((333, 12), 173)
    assert "B" not in boston.encoding.names
    assert boston.truth.mean() == pytest.approx(22.7688, abs=1e-4)
    np.testing.assert_allclose(boston.problem.x.std(axis=0), 1, rtol=1e-5)


def test_iris_is_scikit_learns_with_stratified_test_rows_and_folds():
    iris = load("iris")
    assert iris.encoding.names == datasets.load_iris().feature_names
    assert iris.test.truth.sum(axis=0).tolist() == [8, 8, 8]
    for split in iris.problem.splits:
        assert set(iris.truth[split.valid].sum(axis=0)) <= {8, 9}


def test_phishing_offline_says_how_to_supply_the_file(no_phishing_file, monkeypatch):
    def offline(**_):
        raise URLError("no route")

    no_phishing_file()
    monkeypatch.setattr(datasets, "fetch_openml", offline)
    with pytest.raises(InputError, match=r"Set HPSEARCH_DATA to a folder with phishing\.csv"):
        load("phishing")
    Path("phishing.csv").write_text("header\n" + "1," * 31 + "train\n")
    with pytest.raises(InputError, match="is not the phishing data"):
        load("phishing")


def test_a_download_is_split_checked_and_cached(tables, no_phishing_file, monkeypatch):
    expected = load("phishing")
    rows = np.loadtxt(tables.parent / "phishing.csv", delimiter=",", skiprows=1, usecols=range(31))
    original = np.empty_like(rows)
    original[0::2], original[1::2] = rows[:5528], rows[5528:]
    names = expected.encoding.names
    served = Bunch(
        data=1 - original[:, :30],
        categories=dict.fromkeys(names, ("1", "0", "-1")),
        feature_names=names,
        target=np.where(original[:, 30] == 1, "-1", "1").astype(object),
    )
    no_phishing_file()
    monkeypatch.setattr(datasets, "fetch_openml", lambda **_: served)
    assert load("phishing").digest == expected.digest
    monkeypatch.delattr(datasets, "fetch_openml")
    assert load("phishing").model_digest == expected.model_digest
