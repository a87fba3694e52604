"""The hourly tallies of the log, which let the monitor answer without reading the log."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection, Executable, RowMapping, delete, select

from service.storage.database import upsert
from service.storage.records import DecisionCountRecord, DecisionRecord, InputCountRecord

# Stands among the warnings' codes for an input that had no value, expected or not.
EMPTY = "empty"
# The source of trials and voided decisions. They are tallied, since retention finds groups here.
NOT_REAL = "not_real"

_TALLIED = select(
    DecisionRecord.model,
    DecisionRecord.created_at,
    DecisionRecord.version,
    DecisionRecord.source,
    DecisionRecord.sensitive,
    DecisionRecord.score_bin,
    DecisionRecord.favorable,
    DecisionRecord.final,
    DecisionRecord.trial,
    DecisionRecord.voided,
    DecisionRecord.inputs,
    DecisionRecord.explanation,
)
# Spares parsing the usual entry.
_MAY_HOLD_EMPTY = re.compile(r':(null|"[\s\\"])')
_WARNS = '"code":'
# A statement takes only so many parameters.
_IDS_PER_QUERY = 2_000

Entries = Iterable[Mapping[Any, Any]]
Changes = defaultdict[tuple[Any, ...], list[int]]
Table = type[DecisionCountRecord] | type[InputCountRecord]


def count(connection: Connection, *, added: Entries, removed: Entries = ()) -> None:
    """Change the tallies by these log entries. One with `rows` stands for that many."""
    decisions: Changes = defaultdict(lambda: [0, 0, 0, 0, 0])
    faults: Changes = defaultdict(lambda: [0])
    for direction, entries in ((1, added), (-1, removed)):
        for entry in entries:
            step = direction * entry.get("rows", 1)
            hour = _hour_of(entry["created_at"])
            source = NOT_REAL if entry.get("trial") or entry.get("voided") else entry["source"]
            place = entry["model"], hour, entry["version"], source
            change = decisions[*place, entry["sensitive"] or "", entry["score_bin"]]
            change[0] += step
            if (final := entry.get("final")) is None:
                change[1] += step * entry["favorable"]
            else:
                change[1] += step * final
                change[2] += step
                change[3 if final else 4] += step * (final != entry["favorable"])
            for fault in input_faults(entry):
                faults[*place, *fault][0] += step
    _apply(connection, DecisionCountRecord, decisions)
    _apply(connection, InputCountRecord, faults)


def tallied_rows(entries: pl.DataFrame) -> list[dict[str, Any]]:
    """A frame of new entries as `count` takes them, with those that count alike as one."""
    inputs, explanation = pl.col("inputs"), pl.col("explanation")
    alike = entries.lazy().group_by(
        "sensitive",
        "score_bin",
        "favorable",
        pl.when(inputs.str.contains(_MAY_HOLD_EMPTY.pattern)).then(inputs).fill_null("{}"),
        pl.when(explanation.str.contains(_WARNS, literal=True)).then(explanation),
    )
    return alike.len("rows").collect().to_dicts()


@lru_cache(maxsize=1)  # a batch's entries share their moment
def _hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


def input_faults(entry: Mapping[Any, Any]) -> set[tuple[str, str]]:
    """The code and the feature, if any, of each of an entry's empty inputs and warnings."""
    faults = set()
    if _MAY_HOLD_EMPTY.search(entry["inputs"]):
        inputs = from_json(entry["inputs"]).items()
        faults = {
            (EMPTY, name) for name, value in inputs if value is None or not str(value).strip()
        }
    if _WARNS in (explanation := entry.get("explanation") or ""):
        warnings = from_json(explanation)["warnings"]
        faults |= {(each["code"], each.get("feature") or "") for each in warnings}
    return faults


def _apply(connection: Connection, table: Table, changes: Changes) -> None:
    names = table.__table__.columns.keys()
    # One order for every writer, so that two never wait for each other's rows.
    rows = [
        dict(zip(names, (*key, *change), strict=True))
        for key, change in sorted(changes.items())
        if any(change)
    ]
    if rows:
        connection.execute(_add_to_tally(connection.dialect.name, table), rows)


@cache
def _add_to_tally(dialect: str, table: Table) -> Executable:
    insert, columns = upsert(dialect, table), table.__table__.columns
    key = [each for each in columns if each.primary_key]
    totals = {each: each + insert.excluded[each.name] for each in columns if not each.primary_key}
    return insert.on_conflict_do_update(index_elements=key, set_=totals)


@contextmanager
def recounting(connection: Connection, decision_ids: Sequence[str]) -> Iterator[None]:
    """Keep the tallies in step with whatever the block does to these decisions."""
    before = _lock_and_read(connection, decision_ids)
    yield
    count(connection, added=_lock_and_read(connection, decision_ids), removed=before)
    if before:
        # An emptied row would still name the group of an erased decision.
        times = [entry["created_at"] for entry in before]
        for table in (DecisionCountRecord, InputCountRecord):
            emptied = delete(table).where(
                table.model.in_({entry["model"] for entry in before}),
                table.hour > min(times) - timedelta(hours=1),
                table.hour <= max(times),
                table.rows == 0,
            )
            connection.execute(emptied)


def _lock_and_read(connection: Connection, decision_ids: Sequence[str]) -> list[RowMapping]:
    entries: list[RowMapping] = []
    for start in range(0, len(decision_ids), _IDS_PER_QUERY):
        chosen = _TALLIED.where(DecisionRecord.id.in_(decision_ids[start : start + _IDS_PER_QUERY]))
        entries += connection.execute(
            chosen.order_by(DecisionRecord.id).with_for_update()
        ).mappings()
    return entries
