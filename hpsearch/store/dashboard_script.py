"""optuna-dashboard's script as installed, with its faults mended as it is served.

Its own remedy, drawing on the server, gives up the choice of axes and of objective, and is slow
on long studies. So that is kept for a release which these patterns do not fit.
"""

import gzip
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class _Mend(NamedTuple):
    pattern: str  # names in the script are minified, so none is relied on
    replacement: str
    places: int = 1


_CONTOUR_TRIALS = """
function hpsearchContourTrials(study, goal) {
  const sign = study.directions[goal] === "maximize" ? -1 : 1;
  return study.trials
    .filter(trial => trial.state === "Complete" && trial.values)
    .sort((a, b) => sign * (b.values[goal] - a.values[goal]));
}
"""
_DRAW_ON_SERVER = "localStorage.plotBackendRendering ??= true;\n"

_MENDS = (
    # The contour pairs the complete trials' values with all trials' params. And where trials
    # share a point it shows the last, so the best must come last.
    _Mend(
        r"(=\((\w+),(\w+),\w+,\w+,\w+\)=>\{[^;]{1,80};const \w+=\2\?)\2\.trials:",
        r"\1hpsearchContourTrials(\2,\3):",
    ),
    # The contour and the rank plot take a param of 0 for a missing one.
    _Mend(r"(param_internal_value)\|\|null", r"\1??null"),
    _Mend(r"if\(([\w.\[\]]+)&&([\w.\[\]]+)(&&\w+\.values\))", r"if(\1!==null&&\2!==null\3", 2),
    # A study's attributes come from the list of studies, which is read only once.
    _Mend(r"(\(null==[^()]{1,20}\.user_attrs\))\|\|(\([^()]{1,30}\.user_attrs\))", r"\2||\1", 2),
    # A network's curve is of its loss, even if the objective is another metric.
    _Mend(r'"Objective Value"([^{}]{1,40}\},xaxis:\{title:"Step")', r'"Loss or reported value"\1'),
)


@cache
def compressed() -> bytes:
    script = files("optuna_dashboard").joinpath("public/bundle.js").read_text("utf-8")
    return gzip.compress(mended(script).encode(), compresslevel=1)


def mended(original: str) -> str:
    script = original
    for mend in _MENDS:
        script, places = re.subn(mend.pattern, mend.replacement, script)
        if places != mend.places:
            return _DRAW_ON_SERVER + original
    return _CONTOUR_TRIALS + script
