"""Rebuild hpsearch/data/boston.csv from the 506 rows in the mlxtend package.

    pip install mlxtend && python scripts/make_boston.py

The data are Harrison and Rubinfeld's (1978). Column B, which encodes race, is left out.
"""

import csv
from pathlib import Path

from mlxtend.data import boston_housing_data

COLUMNS = "CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT MEDV".split()  # noqa: SIM905

# The test rows of "Deep Learning with JavaScript", counting from 1.
# fmt: off
TEST_ROWS = {
    3, 6, 8, 9, 10, 18, 20, 25, 26, 27, 29, 30, 33, 34, 36, 37, 38, 42, 49, 53, 60, 63, 70, 72,
    79, 80, 83, 92, 93, 96, 98, 99, 100, 105, 106, 111, 113, 114, 116, 126, 130, 131, 133, 136,
    141, 144, 145, 147, 152, 153, 156, 158, 163, 169, 185, 186, 189, 196, 197, 199, 200, 203, 208,
    210, 211, 213, 216, 218, 219, 220, 221, 229, 232, 238, 239, 240, 242, 246, 248, 253, 255, 256,
    257, 258, 259, 260, 268, 270, 271, 276, 277, 278, 279, 281, 288, 290, 292, 295, 296, 299, 300,
    301, 308, 314, 315, 320, 322, 323, 324, 327, 330, 332, 333, 336, 338, 346, 347, 351, 352, 354,
    355, 356, 362, 364, 365, 370, 376, 379, 380, 381, 382, 386, 389, 391, 394, 396, 398, 400, 403,
    405, 406, 407, 410, 411, 412, 413, 417, 421, 422, 423, 424, 427, 431, 436, 437, 439, 447, 450,
    451, 455, 457, 471, 474, 476, 483, 486, 490, 495, 496, 497, 499, 501, 505,
}
# fmt: on


def main() -> None:
    features, targets = boston_housing_data()
    path = Path(__file__).parent.parent / "hpsearch" / "data" / "boston.csv"
    with path.open("w", newline="") as file:
        names = [name for name in COLUMNS if name != "B"]
        writer = csv.DictWriter(file, [*names, "test"], extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for number, (row, target) in enumerate(zip(features, targets, strict=True), 1):
            cells = {name: f"{v:.10g}" for name, v in zip(COLUMNS, [*row, target], strict=True)}
            writer.writerow(cells | {"test": int(number in TEST_ROWS)})


if __name__ == "__main__":
    main()
