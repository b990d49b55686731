"""Numbers keep the decimal mark and the unit that training found."""

import numpy as np
import pytest

from hpsearch import InputError
from tests.columns import NOISE, N, column_of, later, load, saved, trained


def test_a_column_keeps_the_decimal_mark_that_its_table_showed():
    table = {"area": [f"{n}.356" for n in N], "y": [f"{n},91" for n in N]}
    encoding = load(saved(table)).encoding
    assert later(encoding, saved({"area": ["5.000"]})).values == [5000]
    assert later(encoding, saved({"area": ["5.000"]}), decimal="point").values == [5]
    assert later(encoding, {"area": [5.125]}).values == [5.125]


def test_a_row_alone_is_read_as_in_a_batch():
    encoding = trained(x=["8,548", *(f"1,{n:03}.50" for n in N[1:])])
    assert later(encoding, saved({"x": ["8,548"]})).values == [8548]


def test_a_file_with_the_other_mark_is_read_unless_a_cell_is_in_doubt():
    encoding = trained(x=N / 8, z=N / 4)
    assert later(encoding, saved({"x": ["2,5"], "z": ["0,25"]})).values == [2.5]
    doubtful = saved({"x": ["1,125"], "z": ["2,5"]})
    with pytest.raises(InputError, match=r"'2,5' .* '1,125' .* --decimal comma"):
        later(encoding, doubtful)
    assert later(encoding, doubtful, decimal="comma").values == [1.125]


@pytest.mark.parametrize(
    ("form", "same", "other", "units"),
    [
        ("{} kg", "50KG", "110 lb", "'lb'.*'kg'"),
        ("${}", "50 $", "€50", "'€'.*'\\$'"),
        ("US${}", "50", "R$50", "'R\\$'.*'US\\$'"),
        ("{}.0k", "50 K", "5.0M", "'M'.*'k'"),
        ("{}.0k", "50k", "5000", "no unit.*'k'"),
        ("{} mW", "50mW", "5 MW", "'MW'.*'mW'"),
        ("{}", "50", "50%", "'%'.*no unit"),
    ],
)
def test_another_unit_is_an_error_that_names_both(form, same, other, units):
    encoding = trained(x=[form.format(n) for n in N])
    assert later(encoding, saved({"x": [same], "note": "a"})).values == [50]
    assert later(encoding, {"x": [50]}).values == [50]
    with pytest.raises(InputError, match=f"column x: .*{units}"):
        later(encoding, saved({"x": [same, other]}))


def test_a_few_cells_in_a_second_unit_are_missing_and_named():
    texts = [f"{n / 10} {'km/kg' if n % 100 == 0 else 'kmpl'}" for n in N]
    dataset = load(saved({"x": texts, "y": NOISE}))
    assert "x (3, such as '" in dataset.warnings[0] and "km/kg" in dataset.warnings[0]
    expected = np.where(N % 100, N / 10, np.nan)
    np.testing.assert_array_equal(later(dataset.encoding, "a.csv").values, expected)


@pytest.mark.parametrize(("name", "every"), [("y", 2), ("y", 100), ("x", 2)])
def test_two_currencies_are_an_error_that_names_both(name, every):
    amounts = [f"{'$' if n % every else '¥'}{n}" for n in N]
    with pytest.raises(InputError, match=r"'\$', '¥'"):
        load(saved({"x": NOISE, "y": NOISE} | {name: amounts}))


def test_full_width_digits_are_numbers():
    wide = [text.translate({n: n + 0xFEE0 for n in range(33, 127)}) for text in ("12.5", "-3")]
    assert column_of(*wide).values.tolist() == [12.5, -3]


def test_other_rows_never_change_a_cell_of_a_column_that_stored_no_mark():
    whole, typed = trained(x=N * 20), load({"x": N * 20.5, "y": NOISE}).encoding
    alone, batch = saved({"x": ["1.234"]}), saved({"x": ["1.234", "2,5"], "n": "a"}, "b.csv")
    assert later(whole, batch).values.tolist() == [1234, 2.5]
    assert later(typed, alone).values == [1.234]
    for encoding, rows in ((whole, alone), (typed, batch)):
        with pytest.raises(InputError, match=r"'1.234' could have .* --decimal"):
            later(encoding, rows)
        assert later(encoding, rows, decimal="comma").values[0] == 1234


def test_dotted_thousands_beside_smaller_numbers_are_not_taken_as_decimals():
    with pytest.raises(InputError, match=r"'1.250' could have .* --decimal"):
        column_of("850", "1.250")
    assert column_of("850", "1.250", decimal="comma").values.tolist() == [850, 1250]
    assert column_of("0", "1.250").values.tolist() == [0, 1.25]


def test_a_fraction_is_never_read_as_a_percentage():
    encoding = trained(x=[f"{n / 4}%" for n in N])
    for rows in ({"x": [0.25]}, saved({"x": ["0.25"]}), {"x": ["30%", "0.25"]}):
        with pytest.raises(InputError, match=r"could be 0.25% or 25%"):
            later(encoding, rows)
    assert later(encoding, {"x": [0.25, 30, 40]}).values.tolist() == [0.25, 30, 40]
    assert later(encoding, {"x": ["0.25%", "0"]}).values.tolist() == [0.25, 0]
    with pytest.raises(InputError, match=r"could be 0.25% or 25%"):
        column_of(*(f"{n}%" for n in N), "0.25")


@pytest.mark.parametrize(
    "form", ["Rs. {}", "kr {}", "SEK {}", "{} m2", "{} sq. ft.", "{} µg/m3", "{} l/100km", "{}‰"]
)
def test_amounts_in_any_usual_unit_are_numbers(form):
    encoding = trained(x=[form.format(n) for n in N])
    assert later(encoding, {"x": [form.format(50)]}).values == [50]
    with pytest.raises(InputError, match="'NOK', and the training table had"):
        later(encoding, {"x": ["NOK 50"]})


def test_a_plural_is_the_same_unit():
    encoding = trained(x=[f"{n} years" for n in N])
    assert later(encoding, {"x": ["1 year", "2 Years"]}).values.tolist() == [1, 2]
    with pytest.raises(InputError, match="'m', and the training table had 'ms'"):
        later(trained(x=[f"{n} ms" for n in N]), {"x": ["1 m"]})


def test_a_unit_on_some_of_the_cells_is_named_and_does_not_make_an_id():
    with pytest.raises(InputError, match="has amounts in no unit, 'kg'"):
        column_of(*(f"{n}" if n % 3 else f"{n} kg" for n in N))


def test_accounting_zeros_and_typeset_minus_signs_are_numbers():
    assert column_of("$ 5.50", "$ -", "$-", "–$2").values.tolist() == [5.5, 0, 0, -2]
    assert column_of("5,50 €", "- €").values.tolist() == [5.5, 0]
