"""The two Census tables that BISG needs, as the Bureau publishes them or as prepared shares."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing, quote

RACES = ("white", "black", "api", "native", "multiple", "hispanic")
# The 2010 Census, with Puerto Rico. A table of shares does not say how many each is a share of.
_NATION = np.array([196_844_000, 37_688_000, 14_950_000, 2_247_000, 5_968_000, 54_166_000])

# A column's plain names, and its numbers in the Bureau's tables P5 or B03002, and P2 or P9.
_COLUMNS = {
    "white": ("white", "03", "05"),
    "black": ("black|black or african american|african american", "04", "06"),
    "native": ("native|aian|american indian( (and|or) alaska native)?", "05", "07"),
    "asian": ("asian", "06", "08"),
    "pacific": ("nhpi|nhopi|(native hawaiian (and|or) (other )?)?pacific( islander)?", "07", "09"),
    "api": ("api|aapi|asian (and |or )?pacific islander", "", ""),
    "multiple": ("multiple|multi|multiracial|2prace|two or more( races)?", "09", "11"),
    "hispanic": ("hispanic|hispanic or latino", "", "02"),
}
_HISPANIC_CODES = "p005010|p5 010n|b03002 012e"
_KEYS = {
    "surname_table": "name|surname|last ?name",
    "area_table": "zcta5?|zip( ?code)?|zip code tabulation area|geo ?id|geography|area|tract",
}


@dataclass(frozen=True)
class Areas:
    given_race: Floats  # Pr[area | race], shape (areas, races)
    people: Floats
    are_counts: bool


def layout(names: list[str], field: str) -> tuple[str, dict[str, list[str]]]:
    """The column that names a table's rows, and the columns that add up to each race."""
    found: dict[str, list[str]] = {part: [n for n in names if _means(n, part)] for part in _COLUMNS}
    if twice := next((columns for columns in found.values() if len(columns) > 1), None):
        raise _invalid(field, f"has several columns for one race: {listing(twice)}. Keep one.")
    found["api"] = found["api"] or (found["asian"] and found["asian"] + found["pacific"])
    if absent := [race for race in RACES if not found[race]]:
        raise _invalid(
            field, f"has no column for {listing(absent)}. Its columns are {listing(names)}."
        )
    keys = (name for name in names if re.fullmatch(_KEYS[field], _words(name)))
    key = next(keys, names[0])
    if any(key in columns for columns in found.values()):
        raise _invalid(field, f"must start with a column of {field.removesuffix('_table')}s.")
    return key, {race: found[race] for race in RACES}


def _words(name: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", name.lower()))


def _means(name: str, part: str) -> bool:
    plain, p5, p9 = _COLUMNS[part]
    # The Bureau's labels are paths, and repeat each race among Hispanic people.
    path, _, last = name.lower().rpartition("!!")
    if path and ("margin" in path or ("not hispanic" in path) == (part == "hispanic")):
        return False
    codes = [f"p0050{p5}|p5 0{p5}n|b03002 0{p5}e"] * bool(p5) + [f"p[29] 0{p9}n"] * bool(p9)
    codes += [_HISPANIC_CODES] * (part == "hispanic")
    spelled = f"(pct ?|p |nh |population of )?({plain})( alone)?"
    return re.fullmatch("|".join([spelled, *codes]), _words(last)) is not None


def figures(frame: pl.DataFrame, races: dict[str, list[str]], field: str) -> Floats:
    """Shape (rows, races), with NaN for a cell that is suppressed or empty."""
    columns = [sum(_numbers(frame[name], field) for name in own) for own in races.values()]
    return np.column_stack(columns)


def _numbers(cells: pl.Series, field: str) -> Floats:
    name, cells = cells.name, cells.alias("cells")
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String).str.strip_chars().replace(["(S)", "(s)", ""], None)
    numbers = cells.cast(pl.Float64, strict=False)
    bad = cells.is_not_null() & (numbers.is_null() | (numbers < 0) | numbers.is_infinite())
    if bad.fill_null(False).any():
        row = bad.arg_true()[0]
        place = f"in row {row + 1:,} of {quote(name)}"
        raise _invalid(field, f"holds {quote(cells[row])} {place}, which is no count or share.")
    return numbers.to_numpy()


def race_given_surname(table: Floats) -> Floats:
    """A row's suppressed cells share what the others leave, as in the CFPB's method."""
    hidden, known = np.isnan(table), np.nan_to_num(table)
    totals = known.sum(axis=1)
    whole = 100 if totals.max() > 1.5 else 1
    complete = totals[~hidden.any(axis=1)]
    if totals.max() > 1.05 * whole or (len(complete) and np.median(complete) < 0.9 * whole):
        raise _invalid("surname_table", "must have shares that add up to 1 or 100 for each name.")
    rest = np.maximum(whole - totals, 0) * (totals > 0) / np.maximum(hidden.sum(axis=1), 1)
    return normalized(known + hidden * rest[:, None])


def areas(table: Floats) -> Areas:
    table = np.nan_to_num(table)
    by_area, by_race = table.sum(axis=1), table.sum(axis=0)
    inhabited = by_area[by_area > 0]
    if not by_race.all():
        raise _invalid("area_table", f"has nobody under {quote(RACES[by_race.argmin()])}.")
    if by_race.max() <= 1.01:
        return Areas(table, table * _NATION, are_counts=False)
    is_whole = (table == table.round()).all()
    # Pr[race | area] looks much the same, and would count each race's size twice.
    if any(
        inhabited.max() < 1.05 * whole and np.median(inhabited) > 0.9 * whole
        for whole in ((1,) if is_whole and len(inhabited) < 30 else (1, 100))
    ):
        raise _invalid(
            "area_table",
            "has each area's mix of races, without its size. It needs counts of people, or each "
            "race's share that lives in the area.",
        )
    return Areas(table / by_race, table, are_counts=True)


def normalized(weights: Floats) -> Floats:
    """Rows that add up to 1, or to 0 if they had no weight."""
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, 1))


def _invalid(field: str, fault: str) -> InputError:
    return InputError("invalid_table", f"`{field}` {fault}", field)
