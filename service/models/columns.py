"""The columns that a fitted model needs of a dataset."""

from collections.abc import Collection, Iterable

from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.model import Model
from service.tables import Kind, Table


def columns_for(
    model: Model, table: Table, *, id_column: str | None = None, per: str | None = None
) -> dict[str, Kind]:
    """A rule that does not read the group still takes it where the dataset has it, to log it."""
    kinds: dict[str, Kind] = {**model.inputs}
    if model.uses_sensitive_at_decision or has_columns(table.names, model.sensitive):
        kinds |= dict.fromkeys(model.sensitive, "category")
    for name in kinds:
        table.column(name, field="dataset_id")
    extras: dict[str, tuple[str | None, Kind]] = {
        "id_column": (model.id_column if id_column is None else id_column, "id"),
        "per": (per, "category"),
    }
    for field, (extra, kind) in extras.items():
        if extra is not None and not has_columns(kinds, [extra]):
            kinds[table.column(extra, field=field).name] = kind
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    if id_column is not None and has_columns(numbers, [id_column]):
        _check_ids_are_plain_numbers(table, id_column)
    return kinds


def _check_ids_are_plain_numbers(table: Table, id_column: str) -> None:
    """A column is read in one way, and as a number `007` would be logged as `7`."""
    ids = table.select({id_column: "id"}).collect().to_series().alias("id").drop_nulls()
    changed = ids.filter(~ids.str.contains(r"^(0|[1-9][0-9]{0,14})$"))
    if len(changed):
        raise InputError(
            "id_is_a_feature",
            f"The model reads {quote(id_column)} as a number, which would change the id "
            f"{quote(changed[0])}. Fit again with that column in `exclude`.",
            "id_column",
        )


def has_columns(present: Iterable[str], wanted: Iterable[str]) -> bool:
    return {identity(name) for name in wanted} <= {identity(name) for name in present}


def unused_name(name: str, taken: Collection[str]) -> str:
    """The user's columns keep their names; one of ours that would clash gets a prefix."""
    return unused_name(f"evenhand_{name}", taken) if has_columns(taken, [name]) else name
