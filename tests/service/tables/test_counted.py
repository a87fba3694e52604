"""A table of few values is counted by its codes, and must give what its rows give."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fairness import audit_decisions
from service.tables import cells
from service.tables.formats import delimited
from service.tables.logs import log_of

ROWS = 6000
VALUES = {
    "group": ["a", " A ", "b", None],
    "decision": ["yes", "no", "NO", " ", None],
    "people": ["0", "1", "3"],
    "score": ["1", "2.0", "2", "NA", "-9", None],
}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    drawn = {name: random.choice(values, ROWS).tolist() for name, values in VALUES.items()}
    # Empty in whole row groups, and with a value that only the last one has.
    late = [None] * (ROWS - 1) + ["x"]
    return pl.DataFrame(drawn | {"late": late, "id": np.arange(ROWS)})


@pytest.fixture
def table(read, frame, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 40_000)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS_PER_COLUMN", 1)
    return read(frame.write_csv())


def test_every_row_is_counted_once(table, frame, monkeypatch):
    kinds = dict.fromkeys(["late", *VALUES], "text")
    lines, rows = table.counted(kinds)
    found = Counter()
    for line, count in zip(lines.collect().rows(), rows, strict=True):
        found[line] += count
    assert found == Counter(frame.select(*kinds).rows())
    assert len(found) < len(rows)  # so there are several row groups
    assert table.column("group").missing == frame["group"].null_count()
    assert table.counted({"id": "text"}) is None
    monkeypatch.setattr(cells, "_MOST_COMBINATIONS", len(rows) - 1)
    assert table.counted(kinds) is None


@pytest.mark.parametrize(
    "options",
    [
        {"decision": "decision", "favorable": "yes"},
        {"decision": "decision", "favorable": "yes", "count": "people", "strata": "score"},
        {"score": "score", "cutoff": 2, "higher_is_favorable": True, "missing": [-9]},
    ],
)
def test_an_audit_of_the_counts_is_that_of_the_rows(table, options, monkeypatch):
    found, count = [], cells.counted
    monkeypatch.setattr(cells, "counted", lambda *given: found.append(count(*given)) or found[-1])
    counted = audit_decisions(log_of(table), sensitive="group", **options)
    assert found[-1] is not None
    monkeypatch.setattr(cells, "counted", lambda *_: None)
    plain = audit_decisions(log_of(table), sensitive="group", **options)
    assert (counted.rows, counted.findings) == (plain.rows, plain.findings)
    for ours, theirs in zip(counted.tables[0].groups, plain.tables[0].groups, strict=True):
        assert ours.mean_score == pytest.approx(theirs.mean_score)
        assert replace(ours, mean_score=theirs.mean_score) == theirs
