"""The kinds of file that agencies, bureaus and public data sets really hand out."""

import gzip
import io
import json
import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from fairness.core.errors import InputError
from service.kit.errors import TooLargeError
from tests.support.tables import one_column, rows, values, workbook, zipped


def notes(table):
    return " ".join(table.profile.notes)


def parquet(table, **options):
    content = io.BytesIO()
    pq.write_table(table, content, **options)
    return content.getvalue()


def edited(book, pattern, replacement):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet], changes = re.subn(pattern, replacement, parts[sheet])
    assert changes
    return zipped(parts)


def ods(*lines):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    content = (
        f"<office:document-content {names}><office:body><office:spreadsheet>"
        f'<table:table table:name="Log">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def ods_cell(shown, kind="string", more=""):
    tag = f'table:table-cell office:value-type="{kind}" {more}'
    return f"<{tag}><text:p>{shown}</text:p></table:table-cell>"


@pytest.mark.parametrize(
    "content",
    [
        "a,b,A,a (2)\n1,2,3,4\n",
        workbook(Log=[["a", "b", "A", "a (2)"], [1, 2, 3, 4]]),
        '[{"a": 1, "b": 2, "A": 3, "a (2)": 4}]',
    ],
    ids=["csv", "xlsx", "json"],
)
def test_repeated_name_is_numbered(read, content):
    table = read(content)
    assert (table.names, rows(table)) == (["a", "b", "A (3)", "a (2)"], [("1", "2", "3", "4")])
    assert "Column 3 repeats the name 'A'" in notes(table)


def test_repeated_name_in_parquet(read):
    table = read(parquet(pa.table([["x"], [2], ["z"]], names=["a", "b", "a"])))
    assert (table.names, rows(table)) == (["a", "b", "a (2)"], [("x", "2", "z")])


SHEET_NAMES = ["sex", "zip", "spent", "day", "score"]
SHEET_ROWS = [
    ("F", "00501", "36:00:00", "2026-03-31", "0.123456789012"),
    ("F", "63110", "14:05:00", "2026-04-01", "#DIV/0!"),
]


def xls():
    book, content = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("Empty")
    sheet = book.add_sheet("Log")
    for column, name in enumerate(SHEET_NAMES):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, "F")
    for row, column, value, form in [
        (1, 1, 501, "00000"),
        (2, 1, 63110, "00000"),
        (1, 2, 1.5, "[h]:mm"),
        (2, 2, time(14, 5), "h:mm"),
        (1, 3, date(2026, 3, 31), "d-mmm-yy"),
        (2, 3, date(2026, 4, 1), "d-mmm-yy"),
        (1, 4, 0.123456789012, "0.00"),
    ]:
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=form))
    sheet.row(2).set_cell_error(4, "#DIV/0!")
    book.save(content)
    return content.getvalue()


def xlsx():
    book, content = openpyxl.Workbook(), io.BytesIO()
    sheet = book.active
    sheet.append(SHEET_NAMES)
    sheet.append(["F", 501, timedelta(hours=36), date(2026, 3, 31), 0.123456789012])
    sheet.append([None, 63110, time(14, 5), date(2026, 4, 1), "#DIV/0!"])
    sheet["B2"].number_format = sheet["B3"].number_format = "00000"
    sheet.merge_cells("A2:A3")
    book.save(content)
    return content.getvalue()


ODS = ods(
    "".join(map(ods_cell, SHEET_NAMES)),
    ods_cell("F", more='table:number-rows-spanned="2"')
    + ods_cell("00501", "float", 'office:value="501"')
    + ods_cell("36:00", "time", 'office:time-value="PT36H00M00S"')
    + ods_cell("03/31/26", "date", 'office:date-value="2026-03-31"')
    + ods_cell("0.12", "float", 'office:value="0.123456789012"'),
    "<table:covered-table-cell/>"
    + ods_cell("63110", "float", 'office:value="63110"')
    + ods_cell("14:05", "time", 'office:time-value="PT14H05M00S"')
    + ods_cell("04-01-26", "date", 'office:date-value="2026-04-01"')
    + ods_cell("#DIV/0!", more='table:formula="of:=1/0" office:string-value=""')
    + '<table:table-cell table:number-columns-repeated="16000"/>',
)


@pytest.mark.parametrize("content", [xls(), xlsx(), ODS], ids=["xls", "xlsx", "ods"])
def test_spreadsheets_give_what_they_show(read, content):
    for each in (content, zipped({"book": content})):
        table = read(each)
        assert (table.names, rows(table)) == (SHEET_NAMES, SHEET_ROWS)
    assert "'#DIV/0!' in row 3" in table.column("score").problem
    with pytest.raises(InputError, match="damaged"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA"])
def test_newer_error_is_a_cell_like_any_other(read, error):
    book = edited(workbook(Log=[["a", "b"], [1, "#REF!"]]), b"#REF!", error.encode())
    assert rows(read(book)) == [("1", error)]


def written_by_xlsxwriter(*results):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write(0, 1, "b")
        for row, result in enumerate(results, start=1):
            sheet.write_formula(row, 1, f"=A{row + 1}-1", None, result)
    return content.getvalue()


def test_formulas_with_no_result_are_named(read):
    unsaved = workbook(Log=[["a", "b"], [1, "=A2-1"], [2, "=A3-1"]])
    for content in (unsaved, written_by_xlsxwriter(0, 0)):
        with pytest.raises(InputError, match="'B2', 'B3' have no saved result"):
            read(content)
    assert rows(read(written_by_xlsxwriter(0, 1))) == [("1", "0"), ("2", "1")]
    empty_text = edited(unsaved, rb'(<c r="B.")(><f>)', rb'\1 t="str"\2')
    assert rows(read(empty_text)) == [("1", None), ("2", None)]
    total = workbook(Log=[["a", "b"], ["x", 1], ["Total", "=SUM(B2)"]])
    assert rows(read(total)) == [("x", "1")]


def test_bad_cell_is_named_by_the_row_that_its_owner_sees(read):
    sheet = [["Loans"], [], ["sex", "n"], ["F", 1], [], ["M", 2], ["F", "ten"]]
    assert "'ten' in row 7." in read(workbook(Log=sheet)).column("n").problem
    text = "".join(",".join(map(str, row)) + "\n" for row in sheet)
    assert "'ten' in row 3 (line 7)." in read(text).column("n").problem


def test_zip_of_one_table(read):
    files = {"d/": "", "d/log.csv": "a,b\n1,2\n", "__MACOSX/d/._log.csv": "x", "README.txt": "x"}
    table = read(zipped(files))
    assert rows(table) == [("1", "2")]
    assert "Skipped 'README.txt'" in notes(table)
    with pytest.raises(InputError, match=r"'d/log\.csv', 'more\.csv'"):
        read(zipped(files | {"more.csv": "a,b\n3,4\n"}))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("indent", [None, 2])
def test_json_array(read, indent):
    items = [{"a": "é", "b": 0.1}] * 50 + [{"b": 10**22, "c": {"k": [1.5]}}]
    table = read(json.dumps(items, indent=indent).encode("utf-8-sig"))
    assert rows(table)[49:] == [("é", "0.1", None), (None, str(10**22), '{"k": [1.5]}')]
    assert table.rows == 51


@pytest.mark.parametrize("form", ["sav", "dta", "xport"])
def test_statistical_packages(read, tmp_path, form):
    frame = pl.DataFrame({"sex": [1, 2], "debt": [1.234, None], "zip": ["00501", "63110"]})
    labels = {} if form == "xport" else {"variable_value_labels": {"sex": {1: "Male", 2: "Zoë"}}}
    getattr(pyreadstat, f"write_{form}")(frame, tmp_path / "file", **labels)
    table = read((tmp_path / "file").read_bytes())
    first, second = ("Male", "Zoë") if labels else ("1", "2")
    assert rows(table) == [(first, "1.234", "00501"), (second, None, "63110")]
    assert ("value labels in 'sex'" in notes(table)) == bool(labels)


def test_damaged_sas_file_is_not_blamed_on_its_encoding(read):
    with pytest.raises(InputError, match="SAS file is truncated or damaged"):
        read(bytes(12) + b"\xc2\xea\x81\x60" + bytes(50))


PEOPLE = [("A11", "6", "0", "0"), ("A12", "48", "0", "1"), ("A11", "12", "5", "1")]


@pytest.mark.parametrize("separator", [", ", " ", "   ", ";"])
def test_file_with_no_header(read, separator):
    content = "".join(f" {separator.join(row)} \n" for row in PEOPLE)
    table = read(content, header_row=0)
    assert table.names == ["column 1", "column 2", "column 3", "column 4"]
    assert table.select(dict.fromkeys(table.names, "id")).collect().rows() == PEOPLE
    with pytest.raises(InputError, match="`header_row` to 0"):
        read(content)


def test_sheet_with_no_header(read):
    assert rows(read(workbook(Log=[[], *PEOPLE]), header_row=0)) == PEOPLE


def test_one_column_is_noted_and_spaces_can_be_asked_for(read):
    content = 'name  sex\n"Ann Lee"  F\nBob  M\n'
    assert "one column" in notes(read("name sex\nAnn F\nBob M\n"))
    assert rows(read(content, delimiter="space")) == [("Ann Lee", "F"), ("Bob", "M")]


def test_codes_above_real_names(read):
    table = read(",X1,X2,Y\nID,LIMIT_BAL,PAY_0,default\n1,20000,2,1\n2,120000,-1,0\n")
    assert (table.names, table.rows) == (["ID", "LIMIT_BAL", "PAY_0", "default"], 2)
    assert "'X1, X2, Y'" in notes(table)


@pytest.mark.parametrize(
    "content",
    [
        "Loans,Draft\nsex,hired\n" + "F,yes\nM,no\n" * 4,
        "Loans,,Draft\nsex,2025,2026\n" + "F,1,2\nM,3,4\n" * 4,
        "Loans,Draft\nname,debt\nAnn,1\nBob,2\n",
        "Q1,Q2\nsex,hired\n" + "F,yes\nM,no\n" * 4,
    ],
)
def test_other_candidate_for_the_header_is_named(read, content):
    assert "set `header_row` to 2" in notes(read(content))
    assert notes(read(content.partition("\n")[2])) == ""


@pytest.mark.parametrize(
    "content",
    [
        "Name, first, middle;ok\n" + "Roy, Zoë, J;yes\n" * 5,
        "Name, first;Amount, EUR;sex;ok\n" + "Roy, Zoë;1,5;F;yes\n" * 5,
    ],
)
def test_semicolons_never_lose_to_commas_silently(read, content):
    try:
        table = read(content)
    except InputError as refusal:
        table = read(content, delimiter=";" if refusal.field == "delimiter" else ",")
    assert table.names[-1] == "ok"


@pytest.mark.parametrize("last", ["Total cases, 7214", "Total cases,7214,,,", "Total pupils,2,,,"])
def test_closing_count_is_skipped(read, last):
    table = read(f"a,b,c,d,e\nx,1,2,3,4\nTotal Energies,1,2,3,4\n{last}\n")
    assert table.rows == 2
    assert "line 4, a total" in notes(table)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Jan-24", "2024-01-01"),
        ("31.3.24", "2024-03-31"),
        ("45292", "2024-01-01"),
        ("45382.75", "2024-03-31T18:00"),
    ],
)
def test_short_dates(read, cell, moment):
    assert values(read(one_column([cell])), "x", "datetime") == [datetime.fromisoformat(moment)]


def test_short_date_with_two_readings_waits_for_the_option(read):
    with pytest.raises(InputError, match="`date_order`"):
        read(one_column(["1.3.24"])).check({"x": "datetime"})


def test_parquet_decimals_and_far_dates(read):
    amounts = pa.array([Decimal(0), Decimal("1.5e-9"), None], pa.decimal128(38, 10))
    end = datetime.fromisoformat("9999-12-31")
    content = parquet(
        pa.table({"x": amounts, "y": [end] * 3}), use_deprecated_int96_timestamps=True
    )
    table = read(content)
    assert values(table, "x", "category") == ["0", "0.0000000015", None]
    assert values(table, "y", "datetime") == [end] * 3


WIDE = workbook(Log=[["a", "b", "c"], *[[1]] * 50])
FAR = ods_cell("x", more='table:number-columns-repeated="1000"')


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        ("a,b\n1," + "x" * 101, "max_cell_bytes"),
        ("a,b\n" + "1,2\n" * 200 + "1," + "é" * 51, "max_cell_bytes"),
        (parquet(pa.table({"a": ["x" * 101]})), "max_cell_bytes"),
        (f"{'a' * 60},{'b' * 60}\n1,2\n", "max_header_bytes"),
        (gzip.compress(b"a,b\n" * 100_000), "max_unpacked_ratio"),
        (zipped({"a.csv": "a,b\n" * 100_000}), "max_unpacked_ratio"),
        (WIDE, "max_sheet_cells"),
        (edited(WIDE, rb' r="\w+"', b""), "max_sheet_cells"),
        (ods(FAR), "max_sheet_cells"),
    ],
    ids=lambda value: value if str(value).startswith("max") else "",
)
def test_stated_limits(read, monkeypatch, content, setting):
    monkeypatch.setattr("service.tables.formats.archives._ANY_RATIO_BYTES", 1_000)
    with pytest.raises(TooLargeError, match=setting):
        read(content, limits={setting: 100})


def test_cells_that_do_not_say_their_place_are_read(read):
    assert rows(read(edited(WIDE, rb' r="\w+"', b""))) == [("1", None, None)] * 50


def test_serial_numbers_are_pointed_out(read):
    [note] = read("applied,income\n45292,45292\n").profile.notes
    assert "'applied' may hold a spreadsheet's counts of days" in note
