"""What follows the last of the rows to predict: padding, footnotes and totals."""

import math

import polars as pl

from hpsearch.data.reading.grid import (
    SUMMARY,
    blank_rows,
    count,
    ends_with_new,
    is_phrase,
    last_cells,
)


def without_ending(frame: pl.DataFrame, bare: int, spare: bool) -> tuple[pl.DataFrame, list[str]]:
    """The rows, and a warning for each line that was left out or may not be a row.

    The last `bare` lines hold no separator. `spare` is whether rows fill a column that is no
    input, such as an id: without one, a row whose inputs are all missing looks like padding.
    """
    warnings: list[str] = []
    blank, end, padding = set(blank_rows(frame)), len(frame), 0
    while end:
        is_bare = end > len(frame) - bare
        if end - 1 in blank:
            if not (spare or is_bare):
                break
            padding += 1
        elif label := _footer(frame.head(end), is_bare):
            warnings.append(f"ends with {label[:40]!r}, which was left out as a footer")
        else:
            warnings += _doubts(frame.head(end), is_bare)
            break
        end -= 1
    if padding:
        warnings.append(f"ends with {count(padding)} of blanks, left out as padding")
    if kept := sum(row < end for row in blank):
        warnings.append(f"has {count(kept)} of blanks, kept with every value missing")
    return frame.head(end), warnings


def _footer(frame: pl.DataFrame, is_bare: bool) -> str | None:
    if len(frame) < 2 or frame.width < 2 or not (cells := last_cells(frame)):
        return None
    column, label = next(iter(cells.items()))
    if not ends_with_new(frame[:, column]):
        return None
    if is_bare and (is_phrase(label) or not any(map(str.isalnum, label))):
        return label
    if list(cells) == [0] and is_phrase(label) and _is_prose_under_codes(frame[:, 0]):
        return label
    figures = [frame[:, i] for i in cells if i != column]
    is_total = SUMMARY.fullmatch(label) and len(frame) > 3 and figures
    return label if is_total and all(map(_ends_with_its_sum, figures)) else None


def _is_prose_under_codes(cells: pl.Series) -> bool:
    """Whether a sentence ends a column of numbers or of ids such as C-007."""
    is_prose = len(cells[-1].split()) > 2 or ":" in cells[-1]
    codes = cells.head(-1).str.strip_chars().str.contains(r"^\S*\d\S*$")
    return is_prose and codes.sum() > len(codes) / 2


def _ends_with_its_sum(cells: pl.Series) -> bool:
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    total = numbers[-1]
    return bool(total) and math.isclose(total, numbers.head(-1).fill_nan(0).sum(), rel_tol=1e-6)


def _doubts(frame: pl.DataFrame, is_bare: bool) -> list[str]:
    cells = last_cells(frame)
    label = next(iter(cells.values()), "")
    is_note = list(cells) == [0] and frame.width > 1 and is_phrase(label)
    if not (is_bare or is_note or SUMMARY.fullmatch(label)):
        return []
    return [f"ends with {label[:40]!r}, which was taken as a row; remove it if a total or a note"]
