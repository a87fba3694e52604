"""A dataset's rows as outcomes."""

from collections.abc import Iterator

import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.model.task import read_ids
from service.batches.files import added_column
from service.decisions.schemas import Outcome
from service.outcomes.schemas import OutcomeFileRequest
from service.tables import Kind, Table


def kinds_of(table: Table, request: OutcomeFileRequest) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {request.ids: "id"}
    used = {table.column(request.ids, field="id_column").name}
    for column in filter(None, [request.truth, *(request.group or {}).values()]):
        if (name := table.column(column).name) in used:
            raise InputError("column_reused", f"{quote(name)} is chosen twice. Choose it once.")
        used.add(name)
        kinds[column] = "category"
    return kinds


def read_rows(table: Table, request: OutcomeFileRequest) -> pl.DataFrame:
    """Each row's number, id and facts, and in `aside` why it is not looked up, if it is not."""
    cells = table.select(kinds_of(table, request)).collect()
    sources = [request.truth, *(request.group or {}).values()]
    facts = {
        f"fact{place}": _identified(cells[column]) if column else pl.lit(None, pl.String)
        for place, column in enumerate(sources)
    }
    rows = pl.DataFrame({"id": read_ids(cells[request.ids])}).with_row_index("row", offset=1)
    rows = rows.with_columns(**facts, undecided=_undecided(table))
    meant = pl.struct(_as_identities(rows[name]) for name in facts)
    blank = pl.all_horizontal(pl.col(*facts).is_null())
    rows = rows.with_columns(meant=meant, key=pl.when(~blank).then("id"), blank=blank)
    aside = (
        pl.when("blank")
        .then(pl.lit("blank"))
        .when(pl.col("id").is_null())
        .then(pl.lit("missing_id"))
        .when(pl.col("meant").n_unique().over("key") > 1)
        .then(pl.lit("duplicate_id"))
        .when(~pl.col("key").is_first_distinct())
        .then(pl.lit("repeated"))
    )
    return rows.select("row", aside.alias("aside"), "undecided", "id", *facts)


def outcomes_of(
    rows: pl.DataFrame, request: OutcomeFileRequest
) -> Iterator[tuple[int, str | None, bool, Outcome]]:
    key = "applicant_id" if request.decision_id_column is None else "decision_id"
    for row, aside, undecided, named, truth, *values in rows.iter_rows():
        pairs = zip(request.group or {}, values, strict=True)
        group = {name: value for name, value in pairs if value is not None}
        facts = {key: named or "", "outcome": truth, "group": group or None}
        yield row, aside, undecided, Outcome.model_construct(None, **facts)


def _identified(cells: pl.Series) -> pl.Series:
    """As text, with null for a cell that holds no value."""
    text = cells.cast(pl.String)
    return text.set(_as_identities(text).is_null(), None)


def _as_identities(text: pl.Series) -> pl.Series:
    values = text.drop_nulls().unique()
    identities = pl.Series([identity(each) for each in values], dtype=pl.String)
    return text.replace(values, identities)


def _undecided(table: Table) -> pl.Series | pl.Expr:
    """In a batch's own download, the rows that have an error and no decision."""
    names = [added_column(table.names, name) for name in ("decision_id", "error")]
    if None in names:
        return pl.lit(False)
    decision, error = table.select(dict.fromkeys(filter(None, names), "id")).collect()
    return decision.is_null() & error.is_not_null()
