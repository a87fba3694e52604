import pytest

from service.kit.errors import TooLargeError
from tests.support.tables import rows, workbook

TALLY = [
    ["race", "outcome", "n"],
    ["White", "hired", 48],
    [None, "rejected", 32],
    ["Black", "hired", 12],
    [None, "rejected", 28],
]
FILLED = [
    ("White", "hired", "48"),
    ("White", "rejected", "32"),
    ("Black", "hired", "12"),
    ("Black", "rejected", "28"),
]


def test_a_merged_cell_fills_its_range_with_a_note(read):
    table = read(workbook(["A2:A3", "A4:A5"], Cover=[["Hiring"]], Log=TALLY))
    assert rows(table) == FILLED
    assert any(note.startswith("Merged cells, such as A") for note in table.profile.notes)


def test_merged_titles_totals_and_footers_are_still_skipped(read):
    sheet = [[], ["Hiring in 2026"], *TALLY, ["Total", None, 120], ["Source: the HR system"]]
    merged = ["C2:E2", "C4:C5", "C6:C7", "C8:D8", "C9:E9"]
    assert rows(read(workbook(merged, Log=[[None, None, *row] for row in sheet]))) == FILLED


@pytest.mark.parametrize(
    ("sheet", "merged", "expected"),
    [
        ([["A", "x"], ["B", "x"]], ["A3:A4"], [("A", "x"), ("B", "x"), ("B", None)]),
        ([["A", "x"], [], ["B", "y"]], ["A2:A3", "B2:B3"], [("A", "x"), ("B", "y")]),
        ([["A", "x"], [None, "y"]], [], [("A", "x"), (None, "y")]),
    ],
    ids=["a last row with nothing else", "one tall row", "an empty cell"],
)
def test_no_row_is_lost_or_made_up(read, sheet, merged, expected):
    assert rows(read(workbook(merged, Log=[["race", "hired"], *sheet]))) == expected


def test_a_cell_merged_across_columns(read):
    sheet = [["id", "race", "sex"], [1, "White", "F"], [2, "Not stated"]]
    assert rows(read(workbook(["B3:C3"], Log=sheet)))[1] == ("2", "Not stated", "Not stated")


def test_a_merged_range_counts_towards_the_size_limit(read):
    with pytest.raises(TooLargeError):
        read(workbook(["A4:A2000"], Log=TALLY), limits={"max_unpacked_bytes": 100_000})
