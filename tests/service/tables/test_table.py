import csv
import random
from collections import Counter

import polars as pl
import pytest
from pydantic import ValidationError

from fairness.core.errors import InputError
from service.tables import Profile, ReadOptions, Table
from tests.support.tables import one_column, values


def counts(column):
    return [(each.value, each.rows) for each in column.values]


def test_spellings_are_merged_under_the_commonest(read):
    table = read(one_column(["female", "Female", " Female ", "Male", "", "NA"]))
    column = table.column(" X ")
    assert (column.type, column.missing, column.distinct) == ("category", 1, 3)
    assert counts(column) == [("Female", 3), ("Male", 1), ("NA", 1)]
    assert "'Female', 'female'" in table.profile.notes[0]


def test_numeric_labels_are_listed(read):
    column = read(one_column(["1.0", "1.0", "1", "0", "NA"])).column("x")
    assert (column.type, column.missing, column.distinct) == ("number", 1, 2)
    assert counts(column) == [("1.0", 3), ("0", 1)]


def test_counts_stay_exact_in_a_column_of_many_values(read, monkeypatch):
    monkeypatch.setattr("service.tables.cells._SLICE_ROWS", 2_500)
    cells = [f"v{i % 5_000}" if i % 10 else "common" for i in range(7_000)]
    column = read(one_column(cells)).column("x")
    assert column.distinct == len(set(cells))
    assert counts(column) == [("common", 700)]


def test_profile_of_adult_matches_plain_counting(read, reference_data):
    table = read((reference_data / "adult.csv").read_bytes())
    with (reference_data / "adult.csv").open() as file:
        columns = list(zip(*csv.reader(file), strict=True))
    for name, *cells in columns:
        expected, column = Counter(cells), table.column(name)
        assert column.missing == expected.pop("", 0)
        assert dict(counts(column)) == expected
        assert column.type == ("number" if cells[0].isdigit() else "category")
    assert table.default_features(without=[]) == (table.names, {})


def test_default_features(read):
    draw, size = random.Random(0), 300
    features = {
        "income": draw.sample(range(20_000, 22_000), size),
        "x1": [draw.random() for _ in range(size)],
        "x2": draw.sample(range(10_000, 900_000), size),
        "account_number_of_cards": [i % 4 for i in range(size)],
        "savings_account": draw.sample(range(90_000), size),
        "branch_id": [i % 7 for i in range(size)],
        "zip": [f"0{2100 + i % 40}" for i in range(size)],
        "debt": ["unknown", *range(1, size)],
    }
    left_out = {
        "n": (draw.sample(range(450), size), "id"),
        "ApplicationNo": (draw.sample(range(10**5, 10**6), size), "id"),
        "customer_id": ([i * 977 % 200 for i in range(size)], "id"),
        "Loan #": (["A17", *range(1, size)], "id"),
        "x3": ([float(i) for i in range(size)], "id"),
        "card": (draw.sample(range(10**9, 10**10), size), "id"),
        "token": ([f"A-{i:x}" for i in range(size)], "id"),
        "remark": ([f"Called on day {i}" for i in range(size)], "free text"),
        "applied": ([f"2026-03-{1 + i % 28:02}" for i in range(size)], "dates"),
        "spare": ([None] * size, "empty"),
    }
    columns = features | {name: cells for name, (cells, _) in left_out.items()}
    frame = pl.DataFrame(columns | {"approved": ["yes"] * size}, strict=False)
    used, reasons = read(frame.write_csv()).default_features(without=["APPROVED"])
    assert used == list(features)
    assert list(reasons) == list(left_out)
    assert all(reason in reasons[name] for name, (_, reason) in left_out.items())


def test_unknown_column_suggests_the_nearest(read):
    with pytest.raises(InputError, match="Did you mean 'income'") as refusal:
        read("income,sex\n1,F\n").column("incme", field="target")
    assert refusal.value.field == "target"


def test_names_are_never_patterns_or_working_columns(read):
    names = ["*", "^c.*$", "c0", "text", "rows", "line", "error"]
    table = read(",".join(names) + "\n" + ",".join("1234567") + "\n")
    kinds = {name.upper(): "number" for name in reversed(names)}
    (chunk,) = table.chunks(kinds, rows=5)
    for frame in (table.select(kinds).collect(), chunk.typed):
        assert (frame.columns, frame.rows()) == (list(kinds), [(7, 6, 5, 4, 3, 2, 1)])
    assert chunk.original.columns == names


def test_a_category_of_words_is_refused_as_a_number(read):
    with pytest.raises(InputError, match=r"'a' in row 1, .* 'e' in row 5, and more"):
        read(one_column("abcdefg")).check({"x": "number"})


def test_codes_and_empty_columns_can_be_numbers(read):
    table = read("code,spare,mark\n007,,NA\n010,,NA\n")
    frame = table.select(dict.fromkeys(table.names, "number")).collect()
    assert frame.rows() == [(7, None, None), (10, None, None)]
    assert values(table, "spare", "datetime") == [None, None]


@pytest.mark.usefixtures("small_blocks")
def test_chunks_keep_order_and_lose_only_the_bad_row(read):
    cells = ["ten" if i == 205 else f"${i}" for i in range(250)]
    chunks = list(read(one_column(cells)).chunks({"X": "number", "y": "category"}, rows=100))
    assert [chunk.original.height for chunk in chunks] == [100, 100, 50]
    assert [cell for chunk in chunks for cell in chunk.original["x"]] == cells
    numbers = [number for chunk in chunks for number in chunk.typed["X"]]
    assert numbers == [None if i == 205 else i for i in range(250)]
    errors = [error for chunk in chunks for error in chunk.errors]
    assert errors.pop(205) == "Column 'x' holds 'ten', which is not an amount in $."
    assert errors == [None] * 249


def test_a_profile_of_format_1_still_opens(tmp_path):
    pl.DataFrame({"c1": ["1.200,5 €"], "c2": ["03/04/2026"]}).write_parquet(tmp_path / "stored")
    column = {"missing": 0, "distinct": 1, "values": [], "identifier": False, "problem": None}
    numbers = {"plain": False, "decimal": ",", "unit": "€", "ambiguous": None}
    stored = {
        "format_version": 1,
        "rows": 1,
        "notes": [],
        "columns": [
            column | {"name": "fee", "type": "number"},
            column | {"name": "day", "type": "datetime"},
        ],
        "readings": [
            {"key": "c1", "numbers": numbers},
            {"key": "c2", "dates": {"formats": ["%d/%m/%Y"], "ambiguous": None}},
        ],
    }
    table = Table(tmp_path / "stored", Profile.model_validate(stored))
    assert values(table, "fee", "number") == [1200.5]
    assert values(table, "day", "datetime")[0].month == 4


def test_options_as_a_form_sends_them():
    options = ReadOptions(encoding="", header_row="", decimal="", delimiter="tab")
    assert options == ReadOptions(delimiter="\t")


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "zip"},
        {"encoding": "x\0"},
        {"delimiter": '"'},
        {"delimiter": ";;"},
        {"header_row": -1},
    ],
)
def test_impossible_option_is_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)
