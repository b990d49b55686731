"""Naming the files that are not tables of text, before they are misread as one."""

import re
from collections.abc import Sequence
from pathlib import Path

from hpsearch.core.errors import InputError

_COMPRESSED = "is compressed or an archive; unpack it first"
_SAVE = "save the table as CSV or Parquet"
_ARCHIVES = (".gz", ".tgz", ".tar", ".zip", ".bz2", ".xz", ".zst", ".7z", ".rar")
_SIGNATURES = {
    rb"PK\x03\x04": "is a zip archive; unpack it first, or end its name in .xlsx if a workbook",
    rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": _COMPRESSED,
    rb"(?s:.{257})ustar(?:\x00|  \x00)": _COMPRESSED,
    rb"PAR1\x15": "is a Parquet file; end its name in .parquet",
    rb"\xd0\xcf\x11\xe0": "is an Office document; end its name in .xls if a workbook",
    rb"SQLite format 3\x00": f"is an SQLite database; {_SAVE}",
    rb"ARROW1\x00": f"is an Arrow or Feather file; {_SAVE}",
    rb"\x93NUMPY": f"is a NumPy file; {_SAVE}",
    rb"\x89HDF": f"is an HDF5 file; {_SAVE}",
    rb"\x80[\x02-\x05]": f"is a pickle, which could run code; {_SAVE}",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": f"is a PDF or a picture; {_SAVE}",
}
_OPENINGS = {
    r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[[^\]]*\]\s*[,\]]|\[[^][\n]*,[^][\n]*\]\n\[': (
        f"holds JSON, which is not read; load it with pandas.read_json, and {_SAVE}"
    ),
    r"(?i)<(?:\?xml|!doctype|html|table)\b": f"holds HTML or XML, which is not read; {_SAVE}",
    r"(?i)(?:%.*\n\s*)*@relation\s": "is an ARFF file; end its name in .arff",
}
_SPARSE_ROW = re.compile(r"[-+\d.,eE]+(?:\s+(?:qid|0|[1-9]\d*):[-+\d.eE]+)*\s*(?:#.*\s*)?")


def refuse_archive(path: Path) -> None:
    if path.suffix.lower() in _ARCHIVES:
        raise InputError(_COMPRESSED)


def refuse_binary(start: bytes) -> None:
    for signature, cause in _SIGNATURES.items():
        if re.match(signature, start):
            raise InputError(cause)


def refuse_other_text(lines: Sequence[str]) -> None:
    """`lines` are the file's first."""
    text = "".join(lines).lstrip()
    for opening, cause in _OPENINGS.items():
        if re.match(opening, text):
            raise InputError(cause)
    rows = [line.lstrip() for line in lines if line.strip() and not line.startswith("#")]
    if any(row.count(":") > 1 for row in rows) and all(map(_SPARSE_ROW.fullmatch, rows)):
        raise InputError(
            "holds LIBSVM's index:value pairs, which are not read; load it with "
            f"sklearn.datasets.load_svmlight_file and {_SAVE}, or give --separator if it does not"
        )
