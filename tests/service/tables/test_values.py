from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness.core.errors import InputError
from fairness.core.values import identity
from tests.support.tables import one_column, values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" 1 ", "+2.", "-.5", "1E3", "NA", "n/a", "-", ""], [1, 2, -0.5, 1000, *[None] * 4]),
        (["1,234", "5,678.5", "1,234,567", "12,34,567"], [1234, 5678.5, 1234567, 1234567]),
        (["1.234", "5,5", "1.234.567,25", "1,5E-3"], [1234, 5.5, 1234567.25, 0.0015]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1 234,5", "1\xa0234", "1\u202f000"], [1234.5, 1234, 1000]),
        (["1'234.5", "CHF 1\u2019000"], [1234.5, 1000]),
        (["$1,200", "-$5", "$-5", "($1,000)", "$ (7)", "8"], [1200, -5, -5, -1000, -7, 8]),
        (["12,50 €", "-3 €", "€1.000"], [12.5, -3, 1000]),
        (["12 EUR", "EUR 1.5"], [12, 1.5]),
        (["\u22125", "5-", "(5)", "\uff11\uff12"], [-5, -5, -5, 12]),
        (["12%", "0.7 %", "-5%", "0"], [0.12, 0.007, -0.05, 0]),
    ],
)
def test_numbers(read, cells, expected):
    table = read(one_column(cells))
    assert table.column("x").type == "number"
    assert values(table, "x", "number") == expected


@settings(max_examples=25)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} €", "${}"]),
)
def test_formatted_money_reads_back_exactly(read, cents, marks, form):
    amounts = [each / 100 for each in cents]
    cells = [form.format(f"{each:,.2f}".translate(str.maketrans(",.", marks))) for each in amounts]
    assert values(read(one_column(cells, ";")), "x", "number") == amounts


@pytest.mark.parametrize(
    ("cells", "delimiter", "by_point", "by_comma"),
    [
        (["1,234", "500"], ",", [1234, 500], [1.234, 500]),
        (["1.234", "500"], ";", [1.234, 500], [1234, 500]),
        (["1.234 €", "500 €"], ",", [1.234, 500], [1234, 500]),
    ],
)
def test_ambiguous_number_waits_for_the_option(read, cells, delimiter, by_point, by_comma):
    content = one_column(cells, delimiter)
    table = read(content)
    assert values(table, "x", "category") == cells
    for use in (table.select, table.check_unambiguous, lambda kinds: table.chunks(kinds, rows=1)):
        with pytest.raises(InputError, match="`decimal`") as refusal:
            use({"x": "number"})
        assert refusal.value.detail == table.column("x").problem
    assert values(read(content, decimal="."), "x", "number") == by_point
    assert values(read(content, decimal=","), "x", "number") == by_comma


def test_other_columns_say_whether_a_point_is_in_doubt(read):
    assert values(read("x;y\n1.234;0.5\n"), "x", "number") == [1.234]
    with pytest.raises(InputError, match="`decimal`"):
        read('x,y\n1.234,"0,5"\n').check({"x": "number"})


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        *[("1.5", bad) for bad in ("ten", "inf", "1e999", "2,5", "1,23,4", "12%", "1-2", "--1")],
        ("12%", "12"),
        ("$12", "€12"),
    ],
)
def test_stray_cell_is_named_and_the_column_stays_a_number(read, good, bad):
    table = read(one_column([good, good, bad, good]))
    assert table.column("x").type == "number"
    with pytest.raises(InputError) as refusal:
        table.select({"x": "number"})
    assert refusal.value.code == "not_a_number"
    assert f": '{bad}' in row 3." in refusal.value.detail
    assert "`categorical`" in refusal.value.detail
    assert values(table, "x", "category")[2] == bad


@pytest.mark.usefixtures("small_blocks")
def test_the_last_cell_can_settle_or_spoil_a_column(read):
    assert values(read(one_column(["1,234"] * 250 + ["2,5"])), "x", "number")[0] == 1.234
    with pytest.raises(InputError, match="'ten' in row 251"):
        read(one_column(["1"] * 250 + ["ten"])).check({"x": "number"})


@pytest.mark.parametrize(
    ("cells", "identities"),
    [
        (["1,0", "0,0", "NA"], ["1", "0", None]),
        (["007", "7", "NA"], ["007", "7", "na"]),
        (["None", " ZA ", "NA", " "], ["none", "za", "na", None]),
        (["12345678901234567891", "1 000"], ["12345678901234567891", "1000"]),
    ],
)
def test_categories_have_the_clean_files_identity(read, cells, identities):
    found = values(read(one_column(cells, ";")), "x", "category")
    assert [identity(each) for each in found] == identities


def test_ids_are_only_trimmed_and_text_is_untouched(read):
    table = read(one_column([" 1,0 ", "NA", "2,5", ""]))
    assert values(table, "x", "id") == ["1,0", "NA", "2,5", None]
    assert values(table, "x", "text") == [" 1,0 ", "NA", "2,5", None]


DAYS = ["2026-03-31", "2026/3/31", "31/03/2026", "3/31/2026", "31.03.26", "3-31-26", "20260331"]
DAYS += ["31 Mar 2026", "31-MAR-26", "31MAR2026", "March 31, 2026", "Tuesday, March 31, 2026"]
TIMES = ["2026-03-31T14:05:00", "2026-03-31 14:05", "3/31/2026 2:05 PM", "31.03.2026, 14:05:00"]
TIMES += [f"2026-03-31{time}" for time in ("T14:05:00.000Z", "T16:05+02:00", " 09:05:00 -0500")]
TIMES += ["Tue, 31 Mar 2026 14:05:00 GMT", "2026-03-31 15:05:00+01"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(cell, "2026-03-31") for cell in DAYS]
    + [(cell, "2026-03-31T14:05") for cell in TIMES]
    + [("2026-03", "2026-03-01"), ("Mar 2026", "2026-03-01"), ("3-Sept-26", "2026-09-03")],
)
def test_dates(read, cell, expected):
    table = read(one_column([cell, "N/A"]))
    assert table.column("x").type == "datetime"
    assert values(table, "x", "datetime") == [datetime.fromisoformat(expected), None]


def days(table):
    return [str(moment.date()) for moment in values(table, "x", "datetime")]


def test_one_date_settles_the_order_of_the_rest(read):
    table = read(one_column(["03/04/2026", "5/6/26", "2026-01-02", "13/04/2026 10:00"]))
    assert days(table) == ["2026-04-03", "2026-06-05", "2026-01-02", "2026-04-13"]


def test_ambiguous_date_waits_for_the_option(read):
    content = one_column(["01/01/2026", "03/04/2026"])
    with pytest.raises(InputError, match=r"'03/04/2026'.*`date_order`"):
        read(content).select({"x": "datetime"})
    assert days(read(content, date_order="dmy"))[1] == "2026-04-03"
    assert days(read(content, date_order="mdy"))[1] == "2026-03-04"


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["2026-02-30", "2026-03-01", "2026-03-02"], "'2026-02-30' in row 1"),
        (["13/01/2026", "14/01/2026", "01/15/2026"], "'01/15/2026' in row 3"),
        (["2026"], "'2026' in row 1"),
    ],
)
def test_what_is_no_date_is_named(read, cells, words):
    with pytest.raises(InputError, match=words):
        read(one_column(cells)).select({"x": "datetime"})


def test_a_two_digit_year_is_noted_since_it_might_come_first(read):
    [note] = read(one_column(["26/03/31", "26/04/01"])).profile.notes
    assert "last two digits are read as the year" in note
    assert read(one_column(["26/03/2031"])).profile.notes == []
