import gzip
import io
import json
import random
import uuid
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairness.core.errors import InputError
from fairness.core.values import identity
from service.kit.errors import TooLargeError
from tests.support.tables import rows, values, workbook, zipped

COLUMNS = {
    "id": ["007", "8"],
    "label": [1.0, 0.0],
    "score": [1.234, 1.23456789012345e-9],
    "country": ["NA", None],
    "insured": [True, False],
    "day": [date(2026, 3, 4), date(2026, 12, 31)],
}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def parquet(columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


FILES = {
    "csv": "".join(",".join("" if c is None else str(c) for c in r) + "\n" for r in ROWS).encode(),
    "xlsx": workbook(Log=ROWS),
    "parquet": parquet(COLUMNS),
    "jsonl": "\n".join(
        json.dumps(dict(zip(COLUMNS, row, strict=True)), default=str) for row in ROWS[1:]
    ).encode(),
}
FILES["gzip"] = gzip.compress(FILES["jsonl"], mtime=0)


@pytest.mark.parametrize(
    ("form", "decimal"),
    [(form, None) for form in FILES] + [("xlsx", ","), ("parquet", ","), ("jsonl", ",")],
)
def test_every_format_gives_the_same_values(read, form, decimal):
    table = read(FILES[form], decimal=decimal)
    assert values(table, "id", "id") == ["007", "8"]
    assert [identity(label) for label in values(table, "label", "category")] == ["1", "0"]
    assert values(table, "score", "number") == COLUMNS["score"]
    assert values(table, "country", "category") == ["NA", None]
    assert [identity(each) for each in values(table, "insured", "category")] == ["true", "false"]
    assert values(table, "day", "category") == ["2026-03-04", "2026-12-31"]
    assert [day.date() for day in values(table, "day", "datetime")] == COLUMNS["day"]


def test_decimal_applies_to_a_workbooks_text_and_not_to_its_numbers(read):
    table = read(workbook(Log=[["x"], [1.234], ["1.234"], ["2,5"]]), decimal=",")
    assert values(table, "x", "number") == [1.234, 1234, 2.5]


def test_workbook_errors_are_not_empty_cells(read):
    table = read(workbook(Log=[[], [None, "x", "y"], [None, 1, "#N/A"], [None, "#DIV/0!", 2]]))
    assert values(table, "y", "number") == [None, 2]
    with pytest.raises(InputError, match="'#DIV/0!' in row 4"):
        table.check({"x": "number"})


@pytest.mark.parametrize("header_row", [None, 4])
def test_sheet_with_a_title_and_a_total(read, header_row):
    sheet = [
        [],
        ["Loans"],
        [],
        [None, "sex", "n"],
        [None, "F", 1],
        [],
        [None, "M", 2],
        ["Total", None, 3],
    ]
    table = read(workbook(Log=sheet), header_row=header_row)
    assert (table.names, rows(table)) == (["sex", "n"], [("F", "1"), ("M", "2")])
    assert "row 8, a total" in " ".join(table.profile.notes)


def test_sheet_is_never_guessed(read):
    book = workbook(Old=[["a", "b"], [1, 2]], New=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match=r"'Old', 'New'. Set `sheet`"):
        read(book)
    assert rows(read(book, sheet=" new")) == rows(read(book, sheet=2)) == [("3", "4")]
    with pytest.raises(InputError, match="no sheet 'Newer'"):
        read(book, sheet="Newer")


def test_the_only_visible_table_is_read_with_a_note(read):
    table = read(
        workbook(About=[["Loans"], ["2026"]], Blank=[], hidden=ROWS, Log=[["a", "b"], [1, 2]])
    )
    assert rows(table) == [("1", "2")]
    assert "'About', 'hidden'" in table.profile.notes[0]


@pytest.mark.usefixtures("small_blocks")
def test_json_keys_may_vary_and_come_late(read):
    last = '{"B": 12345678901234567890123, " A": null, "c": {"k": [1.5]}}'
    table = read('{"a": "x", "b": 1}\n\n' * 50 + last)
    assert table.names == ["a", "b", "c"]
    assert rows(table)[49:] == [("x", "1", None), (None, "12345678901234567890123", '{"k": [1.5]}')]


def test_parquet_types(read):
    key = uuid.UUID(int=7)
    table = read(
        parquet(
            {
                "key": pa.array([key.bytes], pa.uuid()),
                "money": [Decimal("1234.50")],
                "single": pa.array([0.1], pa.float32()),
                "nan": [float("nan")],
                "kind.code": pa.array(["a"]).dictionary_encode(),
                "at": [datetime.fromisoformat("2026-03-04T10:00:00.5+02:00")],
                "tags": [["a"]],
                "photo": [b"\xff"],
            }
        )
    )
    assert rows(table)[0][:5] == (str(key), "1234.50", "0.1", None, "a")
    assert values(table, "at", "datetime") == [datetime.fromisoformat("2026-03-04T08:00:00.5")]
    assert "'tags', 'photo'" in table.profile.notes[0]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (FILES["gzip"][:-9], "damaged_file", "truncated"),
        (FILES["xlsx"][:-30], "damaged_file", "truncated"),
        (FILES["parquet"][:-9], "damaged_file", "truncated"),
        (zipped({"xl/workbook.xml": "<a"}), "damaged_file", "workbook"),
        (zipped({"a.zip": zipped({"a": "a,b"})}), "unsupported_format", "within an archive"),
        (workbook(Log=[]), "empty_file", "empty"),
        (workbook(Log=[["a", "b"]]), "empty_file", "no rows"),
        (parquet({"a": pa.array([], pa.int8())}), "empty_file", "no rows"),
        ('{"a": 1}\n\n{"a": ', "invalid_json", "Line 3"),
        ('{"a": 1}\n[1]', "invalid_json", "Line 2"),
        ('{"a": "\\ud800"}', "invalid_json", "Line 1"),
        ('[{"a": 1}, 2]', "invalid_json", "Item 2"),
        ('[{"a": 1}, {"a"', "invalid_json", "after 1 items"),
        ('[{"a": 1}]\n[{"a": 2}]', "invalid_json", "after 1 items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused(read, content, code, words):
    with pytest.raises(InputError, match=words) as refusal:
        read(content)
    assert refusal.value.code == code


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize(("setting", "limit"), [("max_columns", 5), ("max_upload_bytes", 50)])
def test_limits_hold_for_every_format(read, form, setting, limit):
    with pytest.raises(TooLargeError, match=setting):
        read(FILES[form], limits={setting: limit})


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"a,b\n" * 50_000),
        workbook(Log=[["x" * 30_000 + str(i)] for i in range(5)]),
        parquet({"a": ["x" * 1_000] * 200}),
        parquet({"a": pa.nulls(200_000, pa.int8())}),
    ],
    ids=["gzip", "workbook", "repeated text", "empty cells"],
)
def test_small_file_that_unpacks_past_the_limit(read, content):
    assert len(content) < 10_000
    with pytest.raises(TooLargeError, match="max_unpacked_bytes"):
        read(content, limits={"max_unpacked_bytes": 100_000})


def test_stray_cell_in_a_sheets_far_corner(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(content)
    with pytest.raises(TooLargeError, match="max_unpacked_bytes"):
        read(content.getvalue())


@pytest.mark.parametrize("form", FILES)
def test_damage_raises_nothing_but_a_refusal(read, form):
    draw, refusals = random.Random(0), 0
    for _ in range(15):
        content = bytearray(FILES[form])
        start = draw.randrange(len(content))
        content[start : start + draw.choice([1, 9])] = draw.randbytes(draw.choice([0, 1]))
        try:
            assert len(rows(read(bytes(content)))) > 0
        except InputError:
            refusals += 1
    assert refusals > 0
