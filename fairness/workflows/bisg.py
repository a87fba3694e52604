"""Race estimated from surname and area: Pr[race | both] ∝ Pr[race | surname] · Pr[area | race]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow.compute as pc

from fairness.audit.logs import Log, as_log
from fairness.audit.options import Kind
from fairness.core.arrays import Floats, Ints
from fairness.core.errors import InputError, quote
from fairness.data import census

COLUMNS = (*(f"p_{race}" for race in census.RACES), "p_basis")

_BASES = ("none", "surname", "area", "both")
_SUFFIXES = r"([\s,.]+(JR|SR|JNR|SNR|II|III|IV|V|2ND|3RD|4TH|ESQ|M\.?D|PH\.?D))+[\s.]*$"
# Letters whose accent Unicode does not split off.
_LETTERS = {"Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Æ": "AE", "Œ": "OE", "Þ": "TH"}
_MOST_OF_THE_NATION = 250_000_000


@dataclass(frozen=True)
class GroupEstimates:
    """`probabilities` has a row for each applicant, and `notes` give the match rates."""

    probabilities: pl.DataFrame
    notes: list[str]


def estimate_groups(
    data: Any, *, surname: str, area: str, surname_table: Any, area_table: Any
) -> GroupEstimates:
    """Estimate each applicant's race and ethnicity by BISG, as docs/files.md describes.

    `data` and the two Census tables are each a Polars or pandas frame, a mapping of columns or a
    list of records. `surname` and `area` name columns of `data`.

    Raises:
        InputError: A column or a table cannot be used; the message says why.
    """
    log = as_log(data)
    surname, area = log.find(surname, "surname"), log.find(area, "area")
    names, by_name = _read(as_log(surname_table), "surname_table")
    places, by_place = _read(as_log(area_table), "area_table")
    people = log.select({surname: "id", area: "id"}).collect()

    areas = census.areas(by_place)
    name_rows = _rows(people[surname], _keyed(names, _name_key, "surname_table"), _name_keys)
    place_keys = _keyed(places, _area_key, "area_table")
    are_zips = not place_keys["key"].str.contains("^[0-9]{6}").any()
    place_rows = _rows(people[area], place_keys, _zip_keys if are_zips else _area_keys)
    shares, basis = _combine(census.race_given_surname(by_name), areas, name_rows, place_rows)
    if not basis.any():
        detail = f"No {quote(surname)} and no {quote(area)} is in the tables. Check the columns."
        raise InputError("no_matches", detail, "surname")
    columns = [pl.Series(shares[:, i], nan_to_null=True) for i in range(len(census.RACES))]
    frame = pl.DataFrame(
        dict(zip(COLUMNS, [*columns, pl.Series(_BASES).gather(basis)], strict=True))
    )
    return GroupEstimates(frame, _notes(basis, areas))


def _read(table: Log, field: str) -> tuple[pl.Series, Floats]:
    key, races = census.layout(list(table.names), field)
    kinds: dict[str, Kind] = {name: "number_or_text" for own in races.values() for name in own}
    kinds[key] = "id"
    frame = table.select(kinds).collect()
    if frame.is_empty():
        raise InputError("invalid_table", f"`{field}` has no rows.", field)
    return frame[key], census.figures(frame, races, field)


def _plain(names: pl.Expr) -> pl.Expr:
    return names.str.normalize("NFKD").str.to_uppercase().str.replace_many(_LETTERS)


def _letters(names: pl.Expr) -> pl.Expr:
    return names.str.replace_all("[^A-Z]+", "")


def _name_key(names: pl.Expr) -> pl.Expr:
    return _letters(_plain(names))


def _name_keys(names: pl.Expr) -> list[pl.Expr]:
    """The whole name and, failing that, each half of a double one. `N/A` is not the name Na."""
    plain = _plain(names).str.replace(f"{_SUFFIXES}|^#?N/A$", "")
    halves = (r"^([^-]{4,})-", r"-([^-]{4,})$")
    return [_letters(plain), *(_letters(plain.str.extract(half)) for half in halves)]


def _area_key(areas: pl.Expr) -> pl.Expr:
    """Without the Bureau's prefixes, and without leading zeros, which spreadsheets lose."""
    text = areas.str.strip_chars().str.to_uppercase()
    return text.str.replace_all(r"^(?:[0-9][0-9A-Z]{6}US|ZCTA5? *|')?0*|\.0+$", "")


def _area_keys(areas: pl.Expr) -> list[pl.Expr]:
    return [_area_key(areas)]


def _zip_keys(areas: pl.Expr) -> list[pl.Expr]:
    return [_area_key(areas).str.replace(r"^([0-9]{3,5})(?:\W*[0-9]{4}|-)$", "$1")]


def _keyed(cells: pl.Series, key_of: Callable[[pl.Expr], pl.Expr], field: str) -> pl.DataFrame:
    keys = cells.cast(pl.String).to_frame("cell").with_columns(key=key_of(pl.col("cell")))
    keys = keys.with_row_index("row").filter(pl.col("key") != "")
    if keys["key"].n_unique() < keys.height:
        twice = keys.filter(pl.col("key").is_duplicated())["cell"][0]
        detail = f"`{field}` has several rows for {quote(twice)}. Keep one."
        raise InputError("invalid_table", detail, field)
    return keys


def _rows(
    cells: pl.Series, table: pl.DataFrame, keys_of: Callable[[pl.Expr], list[pl.Expr]]
) -> Ints:
    """Each cell's row in the table, or -1. Only what the table does not spell alike is tidied."""
    cell = pl.col("cell")
    people = cells.cast(pl.String).str.to_uppercase().to_frame("cell")
    # Hashes of 64 bits are matched several times faster than text.
    spellings = table["cell"].str.to_uppercase().hash().to_arrow()
    places = pl.Series(pc.index_in(people["cell"].hash().to_arrow(), spellings))
    found = table["row"].gather(places)
    rows = found.cast(pl.Int64).fill_null(-1).to_numpy(writable=True)
    others = people.filter(found.is_null())
    if others.is_empty():
        return rows
    tidied = (
        key.replace_strict(table["key"], table["row"], default=None, return_dtype=pl.UInt32)
        for key in keys_of(cell)
    )
    matches = others.lazy().unique().with_columns(row=pl.coalesce(tidied)).collect()
    late = others.join(matches, "cell", "left", maintain_order="left")["row"]
    rows[rows < 0] = late.cast(pl.Int64).fill_null(-1).to_numpy()
    return rows


def _combine(
    by_name: Floats, areas: census.Areas, name_rows: Ints, place_rows: Ints
) -> tuple[Floats, Ints]:
    """Each applicant's shares, and the position of their basis in `_BASES`."""

    def rows_of(table: Floats, rows: Ints) -> Floats:
        found = np.ascontiguousarray(table).take(rows, axis=0)
        found[rows < 0] = 0
        return found

    ones = np.ones(len(census.RACES))
    shares = rows_of(by_name, name_rows)
    shares *= rows_of(areas.given_race, place_rows)
    basis = np.full(len(shares), _BASES.index("both"))
    totals = shares @ ones
    # An area may be unknown, or hold nobody of any race that the name has.
    for name, table, rows in (("surname", by_name, name_rows), ("area", areas.people, place_rows)):
        left = np.flatnonzero(totals == 0)
        shares[left], basis[left] = rows_of(table, rows[left]), _BASES.index(name)
        totals[left] = shares[left] @ ones
    basis[totals == 0], totals[totals == 0] = _BASES.index("none"), np.nan
    shares /= totals[:, None]
    return shares, basis


def _notes(basis: Ints, areas: census.Areas) -> list[str]:
    counts = np.bincount(basis, minlength=len(_BASES))
    none, name, area, both = (f"{count:,} ({count / len(basis):.1%})" for count in counts)
    notes = [
        f"Race was estimated by BISG. Rows matched by surname and area: {both}; by surname alone: "
        f"{name}; by area alone: {area}; by neither, and left empty: {none}."
    ]
    if counts[_BASES.index("area")] and not areas.are_counts:
        notes.append("Rows matched by area alone take each race's size from the 2010 Census.")
    if areas.are_counts and (people := areas.people.sum()) < _MOST_OF_THE_NATION:
        notes.append(
            f"The area table counts only {people:,.0f} people. Surnames' shares are national, so "
            "estimates lean towards the nation's mix unless the table covers the whole country."
        )
    return notes
