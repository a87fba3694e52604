"""Inserting many rows. Through SQLAlchemy, that took longer than the database's own work."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import polars as pl
from sqlalchemy import Connection, Dialect, exc

from service.storage.records import Record

# SQLite takes 32,766 values a statement, and keeps the statement of each size that it has met.
_ROWS_PER_STATEMENT = 500

Row = tuple[Any, ...]


def insert_rows(connection: Connection, table: type[Record], rows: list[dict[str, Any]]) -> None:
    """Insert rows that all have the same keys, and need no column's default from Python."""
    columns = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        distinct = set(values)
        if distinct == {None}:
            continue
        if convert := _converter(connection.dialect, table, name):
            values = list(map({value: convert(value) for value in distinct}.get, values))
        columns[name] = values
    _insert(connection, table, {}, columns)


def insert_frame(
    connection: Connection, table: type[Record], rows: pl.DataFrame, shared: Mapping[str, Any]
) -> None:
    """Insert rows of text, numbers and booleans, each with the `shared` values besides."""
    rows = rows.with_columns(
        pl.col(pl.String).str.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True),
        pl.col(pl.Boolean).cast(pl.Int8),
    )
    columns = {each.name: each.to_list() for each in rows if each.count()}
    converters = {name: _converter(connection.dialect, table, name) for name in shared}
    constants = {
        name: own(shared[name]) if own else shared[name] for name, own in converters.items()
    }
    _insert(connection, table, constants, columns)


@lru_cache(maxsize=256)
def _converter(dialect: Dialect, table: type[Record], name: str) -> Callable[[Any], Any] | None:
    return table.__table__.columns[name].type.dialect_impl(dialect).bind_processor(dialect)


def _insert(
    connection: Connection,
    table: type[Record],
    shared: Mapping[str, Any],
    columns: Mapping[str, list[Any]],
) -> None:
    names = ", ".join(f'"{name}"' for name in (*shared, *columns))
    target, rows = f"{table.__tablename__} ({names})", list(zip(*columns.values(), strict=True))
    if connection.dialect.name != "sqlite":
        return _copy(connection, target, tuple(shared.values()), rows)
    # One statement for many rows, during which other threads can run.
    marks = f"({', '.join('?' * len(columns))})"
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        some = rows[start : start + _ROWS_PER_STATEMENT]
        source = f"SELECT {'?, ' * len(shared)}* FROM (VALUES {', '.join([marks] * len(some))})"
        values = (*shared.values(), *chain.from_iterable(some))
        connection.exec_driver_sql(f"INSERT INTO {target} {source}", values)
    return None


def _copy(connection: Connection, target: str, shared: Row, rows: Sequence[Row]) -> None:
    import psycopg

    statement = f"COPY {target} FROM STDIN"
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(shared + row)
    except psycopg.Error as error:
        # As SQLAlchemy would have, so that an outage is known for one.
        if driver.broken:
            connection.invalidate(error)
        raise exc.DBAPIError.instance(statement, None, error, psycopg.Error) from error
