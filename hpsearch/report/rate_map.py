"""Units by learning rate, for one optimizer and depth at a time."""

from collections.abc import Iterator, Sequence

from hpsearch.core.errors import listing
from hpsearch.core.trial import COMPLETE, PRUNED, Record
from hpsearch.report import charts, marks
from hpsearch.report.blocks import Chart, Json
from hpsearch.report.factors import Factor, Tally, tallies
from hpsearch.report.scales import Scale
from hpsearch.report.text import counted, figure


def rate_map(varied: Sequence[Factor], ordered: list[Record], scale: Scale) -> Iterator[Chart]:
    named = {factor.name: factor for factor in varied}
    if not {"units", "lr"} <= named.keys():
        return
    units, rates = named.pop("units"), named.pop("lr")
    fixed = [named.pop(n) for n in ("optimizer", "depth") if n in named and named[n].listed]
    cells = tallies(ordered, units, rates, *fixed)
    if not (shades := _shades(cells)):
        return
    sheets: dict[str, dict[tuple[int, ...], Tally]] = {}
    for key, tally in cells.items():
        held = (f"{f.name} {f.labels[level]}" for f, level in zip(fixed, key[2:], strict=True))
        sheets.setdefault(", ".join(held), {})[key[:2]] = tally
    if len(sheets) > 1:
        sheets[f"any {' and '.join(f.name for f in fixed)}"] = tallies(ordered, units, rates)
    size = len(units.labels), len(rates.labels)
    choices = {name: [_sheet(sheet, size, shades, scale)] for name, sheet in sheets.items()}
    caption = f"The best {scale.name} in each cell. Darker is better."
    if any(tally.leader.state == PRUNED for tally in cells.values()):
        caption += " A * marks the early value of a pruned trial, where none is complete."
    if named:
        caption += f" Trials also differ in {listing(named)}."
    x, y = marks.level_axis(units), marks.level_axis(rates)
    y["title"]["standoff"] = 10
    own, height = choices.pop("", []), max(320, 20 * size[1] + 60)
    drawn = charts.chart("Units by learning rate", caption, own, x, y, height=height)
    yield drawn._replace(choices=choices or None)


def _shades(cells: dict[tuple[int, ...], Tally]) -> dict[int, float]:
    """By number, from 1 for the best. They go by rank, since one bad cell would pale the rest."""
    leaders = [tally.leader for tally in cells.values() if tally.leader.state == COMPLETE]
    values = dict.fromkeys(trial.values for trial in leaders)
    shades = {value: 1 - 0.9 * rank / len(values) for rank, value in enumerate(values)}
    return {trial.number: round(shades[trial.values], 3) for trial in leaders}


def _sheet(
    cells: dict[tuple[int, ...], Tally],
    size: tuple[int, int],
    shades: dict[int, float],
    scale: Scale,
) -> Json:
    rows = [[cells.get((across, up)) for across in range(size[0])] for up in range(size[1])]
    depths = [[t and shades.get(t.leader.number, 0) for t in row] for row in rows]
    texts = [[_text(t.leader, scale) if t else "" for t in row] for row in rows]
    hovers = [[_hover(t, scale) if t else "" for t in row] for row in rows]
    shared = {"zmin": 0, "zmax": 1, "hoverongaps": False, "textfont": {"size": 11}}
    return charts.heat_map(depths, texts, dark_is_high=True) | shared | {"hovertext": hovers}


def _text(trial: Record, scale: Scale) -> str:
    return figure(scale.of(trial)) + "*" * (trial.state == PRUNED) if trial.values else trial.state


def _hover(tally: Tally, scale: Scale) -> str:
    others = f"<br>the best of {counted(tally.states.total(), 'trial')}"
    return marks.hover(tally.leader, [scale]) + others * (tally.states.total() > 1)
