import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness.core.errors import InputError
from tests.support.tables import rows, values

HEADER = "name,sex,income\n"
BODY = 'José,Male,1200.5\n"Roy, Zoë",Female,300\nAnn,Female,\n'
CLEAN = HEADER + BODY
MANY = "".join(f"p{i},Male,{i}\n" for i in range(300))

SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": "name\tsex\tincome\nJosé\tMale\t1200.5\nRoy, Zoë\tFemale\t300\nAnn\tFemale\t\n",
    "sep line": "sep=:\nname:sex:income\nJosé:Male:1200.5\nRoy, Zoë:Female:300\nAnn:Female:\n",
    "spaces": 'name, sex, income\n José , "Male", 1200.5\n"Roy, Zoë", Female, 300\nAnn, Female, \n',
    "padded names": " name ,sex\xa0, income\n" + BODY,
}
SAME_WITH_NOTE = {
    "Windows-1252": CLEAN.encode("cp1252"),
    "decimal comma": "name;sex;income\nJosé;Male;1.200,50 €\nRoy, Zoë;Female;300\nAnn;Female;\n",
    "header is line 3": "Loans, 2026\n\n" + CLEAN,
    "header is line 2": "Loans,,\n" + CLEAN,
    "header is line 4": "Exported by,Risk\nDate:,2026-01-02\n# All branches\n" + CLEAN,
    "above it: 'Person, Money'": "Person,,Money\n" + CLEAN,
    "units": HEADER + ",,EUR\n" + BODY,
    "empty rows: 4": HEADER + "\n  \n" + BODY + ",,\n,,,,,\n",
    "no name and no values: 1": CLEAN.replace("\n", ",\n"),
    "no values: 1": HEADER + BODY.replace("\n", ",\n"),
    "repeat the header: 1": CLEAN.replace("Ann", "\ufeff" + HEADER + "Ann"),
    "line 5, a total": CLEAN + "Total,,1500.5\n",
    "(3 rows affected)": CLEAN + "(3 rows affected)\n",
    "For internal use": CLEAN + "\nFor internal use\nAsk the risk team,,\n",
}


def typed_rows(table):
    assert table.names == ["name", "sex", "income"]
    return (
        table.select({"name": "category", "sex": "category", "income": "number"}).collect().rows()
    )


EXPECTED = [("José", "Male", 1200.5), ("Roy, Zoë", "Female", 300), ("Ann", "Female", None)]


@pytest.mark.parametrize("form", SAME)
def test_form_gives_the_clean_result(read, form):
    table = read(SAME[form])
    assert typed_rows(table) == EXPECTED
    assert table.profile.notes == []


@pytest.mark.parametrize("note", SAME_WITH_NOTE)
def test_what_is_skipped_or_inferred_is_noted(read, note):
    table = read(SAME_WITH_NOTE[note])
    assert typed_rows(table) == EXPECTED
    assert note in " ".join(table.profile.notes)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("€12", "utf-8"), ("€12", "utf-8-sig"), ("™ Ødegård", "utf-8"), ("ÄÖÜ", "cp1252")],
)
def test_text_that_looks_odd_keeps_its_encoding(read, text, encoding):
    assert rows(read(f"a;b\n{text};y\nx;n\n".encode(encoding)))[0] == (text, "y")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_may_come_late(read, encoding):
    table = read(("a,b\n" + f"{'x' * 1000},y\n" * 1100 + "Zoë,y\n").encode(encoding))
    assert values(table, "a", "text")[-1] == "Zoë"


def test_options_override_what_is_inferred(read):
    content = 'An "odd title\na~b\nŁódź~1,2\n'.encode("cp1250")
    table = read(content, encoding="cp1250", delimiter="~", header_row=2)
    assert (table.names, rows(table)) == (["a", "b"], [("Łódź", "1,2")])


def test_commas_in_every_row_do_not_outvote_the_header(read):
    table = read("a;b\n" + "1.177,50 €;2,5\n" * 50)
    assert set(values(table, "a", "number")) == {1177.5}


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("approved\napproved\ndenied\nTotal\n", ["approved"], 3),
        ("employer,hired\nTotal,1\nShell,0\nTotal,0\n", ["employer", "hired"], 3),
        ("employer,sex,hired\nShell,F,0\nTotal,M,1\n", ["employer", "sex", "hired"], 2),
        ("name,sex\nAnn Lee,F\nBob Roy,\n", ["name", "sex"], 2),
        (",sex,hired\n0,F,yes\n1,M,no\n", ["column 1", "sex", "hired"], 2),
        ("sex,,hired\nF,a,yes\nF,b,yes\nM,c,no\n", ["sex", "column 2", "hired"], 3),
        ("Report, Q1\n\nsex,hired\nF,yes\nM,no\nF,no\n", ["sex", "hired"], 3),
        ("sex,hired\n\nF,yes\nM,no\nF,no\n", ["sex", "hired"], 3),
        ("name,debt\n\nAnn,NA\nBob,1\nCy,2\n", ["name", "debt"], 3),
        ("sex,2025,2026\nF,1,2\nM,3,4\n", ["sex", "2025", "2026"], 2),
        ("a,b,c,d\nx,,,\ny,,,\nu,v,w,z\n", ["a", "b", "c", "d"], 3),
    ],
)
def test_data_rows_are_not_taken_for_anything_else(read, content, names, count):
    table = read(content)
    assert (table.names, table.rows) == (names, count)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("sex,n\nF,1\nSubtotal,1\nM,2\n", "kept as data"),
        ("F,1\nM,2\nF,3\n", "looks like a row of data"),
        ('a,b\n1,"x\n2,y"\n', "lines 2 to 3"),
    ],
)
def test_doubtful_rows_are_pointed_out(read, content, note):
    assert note in " ".join(read(content).profile.notes)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("content", "code", "where"),
    [
        ("", "empty_file", "empty"),
        ("\ufeff \n,,\n", "empty_file", "empty"),
        (HEADER, "empty_file", "no rows"),
        ("0,5,0\n1,2,3\n", "duplicate_column", "`header_row` to 0"),
        (HEADER + "x,y\n" + BODY, "ragged_row", "line 2 has 2"),
        (HEADER + "x,y,1,2\n" * 3, "ragged_row", "line 2 has 4"),
        (CLEAN + "Roy,Bob,Male,1\n", "ragged_row", "'Roy, Bob, Male, 1'"),
        (CLEAN + "\na,b,c,d\n1,2,3,4\n", "ambiguous_header", "line 6"),
        (CLEAN + "Bob Ro", "ragged_row", "line 5 has 1"),
        (CLEAN + "Roy,Bob,Male,\n", "ragged_row", "line 5 has 4"),
        (HEADER + MANY + "\n" + '"a\nb",c,1\nx,y,1,2\n' + MANY, "ragged_row", "line 305 has 4"),
        ("a,b,c;d;e\n" + "1,2,3;4;5\n" * 5, "ambiguous_delimiter", "`delimiter`"),
        ("x\n1,5\n2,5\n", "ragged_row", "`delimiter`"),
        (CLEAN + 'Bob,Male,"12', "open_quote", "line 5"),
        (HEADER + MANY + 'Bob,Male,"12\n', "open_quote", "line 302"),
        (HEADER + MANY + 'Bob,Male,"12\n' + MANY, "open_quote", "line 302"),
        (HEADER + MANY + 'a,b,"12\nc,d,3\ne,f,"4"\n', "open_quote", "line 302"),
        (CLEAN.encode("utf-16-le"), "invalid_encoding", "`encoding`"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d", "invalid_encoding", "`encoding`"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "damaged_file", "xls"),
        ("<html><table>", "unsupported_format", "web page"),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_bad_file_is_refused_with_its_place(read, content, code, where):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert refusal.value.code == code
    assert where in refusal.value.detail


@pytest.mark.parametrize(
    ("options", "field", "words"),
    [
        ({"encoding": "ascii"}, "encoding", "Line 2"),
        ({"header_row": 9}, "header_row", "past the end"),
        ({"sheet": "Log"}, "sheet", "does not apply"),
    ],
)
def test_option_that_does_not_fit_is_refused(read, options, field, words):
    with pytest.raises(InputError, match=words) as refusal:
        read(CLEAN, **options)
    assert refusal.value.field == field


CELL = st.text(alphabet='ab1é,;"\n', max_size=5)


@pytest.mark.usefixtures("small_blocks")
@settings(max_examples=25)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=40), st.sampled_from(",;\t"))
def test_reads_back_what_the_csv_module_writes(read, pairs, delimiter):
    written = [(f"p{i}", *pair) for i, pair in enumerate([("x", "y")] * 100 + pairs)]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "u", "v"), *written])
    assert rows(read(content.getvalue())) == [tuple(c or None for c in row) for row in written]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
def test_a_large_files_encoding_is_found_as_a_small_ones(read, monkeypatch, encoding):
    monkeypatch.setattr("service.tables.formats.text._DECODED_AT_ONCE", 0)
    table = read(("name,n\n" + "Ann,1\n" * 2_000 + "Zoë,2\n").encode(encoding))
    assert table.names == ["name", "n"]
    assert table.select({"name": "id"}).collect().item(-1, 0) == "Zoë"
