"""From a file's rows to the outcomes and groups that are attached to logged decisions."""

from collections.abc import Sequence
from typing import Any

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from service.console.forms import Form, given
from service.decisions.schemas import Outcome
from service.kit.validation import validated
from service.tables import Kind, Table


def outcomes_by_row(
    form: Form, table: Table, sensitive: Sequence[str], most_rows: int
) -> dict[int, Outcome]:
    """Rows are numbered from 1. One with neither an outcome nor a group is left out."""
    if table.rows > most_rows:
        detail = (
            f"The file has {table.rows:,} rows, more than the {most_rows:,} that "
            "EVENHAND_MAX_RECORDS allows at once. Split it, and attach each part."
        )
        raise InputError("too_many_records", detail)
    ids = form.required("id_column", "the column that identifies each row")
    key = "decision_id" if form.flag("by_decision") else "applicant_id"
    truth = form.text("truth")
    groups = given({name: form.text(f"sensitive.{i}") for i, name in enumerate(sensitive)})
    kinds = _kinds(ids, [*groups.values(), *filter(None, [truth])])

    outcomes: dict[int, Outcome] = {}
    first_rows: dict[str, int] = {}
    for row, cells in enumerate(table.select(kinds).collect().iter_rows(named=True), 1):
        group = _filled({name: cells[column] for name, column in groups.items()})
        facts = given(_filled({"outcome": truth and cells[truth]}) | {"group": group})
        if not facts:
            continue
        if (named := cells[ids]) is None:
            raise InputError("missing_id", f"Row {row:,} has no id. Fill it in.", "id_column")
        if (first := first_rows.setdefault(named, row)) != row:
            detail = f"Rows {first:,} and {row:,} both hold the id {quote(named)}. Keep one."
            raise InputError("duplicate_id", detail, "id_column")
        outcomes[row] = validated(Outcome, {key: named, **facts})
    if not outcomes:
        raise InputError("no_rows", "The chosen columns are empty. Choose others.", "truth")
    return outcomes


def _kinds(ids: str, facts: list[str]) -> dict[str, Kind]:
    if not facts:
        detail = "Choose a column of true outcomes, of groups, or both."
        raise InputError("invalid_request", detail, "truth")
    kinds: dict[str, Kind] = {ids: "id"}
    for column in facts:
        if column in kinds:
            raise InputError("column_reused", f"{quote(column)} is chosen twice. Choose it once.")
        kinds[column] = "category"
    return kinds


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if identity(cell) is not None}
