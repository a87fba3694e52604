import polars as pl
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from fairness.core.errors import InputError
from fairness.serving.frames import decide_frame
from fairness.workflows.seats import fill_seats
from tests.support.applicants import applicants, codes, fit, given

FRAME = applicants(600, shares={"a": 0.5, "b": 0.35, "c": 0.15})
FINE, COARSE = fit(FRAME, given("rating")), fit(FRAME, given("band"))


def fill(seats, frame=FRAME, model=FINE, **options):
    return fill_seats(model, frame, id_column="id", seats=seats, **options)


@settings(max_examples=40)
@for_all(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(-2, 2)), min_size=1, max_size=10),
    st.sampled_from(["together", "lottery"]),
)
def test_one_more_seat_withdraws_no_offer_and_row_order_changes_nothing(rows, ties):
    frame = pl.DataFrame(rows, schema=["group", "band"], orient="row").with_row_index("id")
    order = fill(0, frame.reverse(), COARSE, ties=ties).waitlist
    filled = 0
    for seats in range(len(rows) + 2):
        result = fill(seats, frame, COARSE, ties=ties)
        assert result.selected + result.waitlist == order
        assert filled <= len(result.selected) <= seats
        filled = len(result.selected)
        assert bool(result.warnings) == (filled < seats)
        if ties == "lottery":
            assert filled == min(seats, len(rows))
        else:
            offers = zip(rows, result.decisions["favorable"], strict=True)
            assert len(set(offers)) == len(set(rows))


@pytest.mark.parametrize("seats", [1, 20, 101, 599])
def test_each_group_gets_its_share_of_seats_for_its_best_applicants(seats):
    result = fill(seats)
    assert len(result.selected) == seats
    assert result.decisions["favorable"].equals(
        FRAME["id"].is_in(result.selected), check_names=False
    )
    assert result.decisions["bias"].is_null().all()
    for _, rows in FRAME.group_by("group"):
        offers = rows.sort("rating", descending=True)["id"].is_in(result.selected)
        assert offers.is_sorted(descending=True)
        assert abs(offers.sum() - seats * rows.height / FRAME.height) < 1


def test_tied_applicants_leave_seats_empty_unless_there_is_a_lottery():
    together = fill(100, model=COARSE)
    assert len(together.selected) < 100
    assert codes(together) == {"seats_left_by_ties"}
    assert len(fill(100, model=COARSE, ties="lottery").selected) == 100


def test_a_blind_rule_ranks_by_score_alone():
    model = fit(FRAME, {"method": "group_blind"})
    ranked = FRAME.with_columns(decide_frame(model, FRAME)["score"]).sort("score", descending=True)
    assert fill(50, FRAME.drop("group"), model).selected == ranked["id"].head(50).to_list()


def test_each_programme_fills_its_own_seats():
    seats = {"Clerk": 10, "nurse": 0, "driver": 25, "cook": 7, "pilot": 3}
    result = fill(seats, per="JOB")
    assert codes(result) == {"no_applicants"}
    assert {each.name: len(each.selected) for each in result.programmes} == {
        "clerk": 10,
        "cook": 7,
        "driver": 25,
        "nurse": 0,
    }
    assert result.programmes[0].selected == fill(10, FRAME.filter(job="clerk")).selected
    assert len(fill(5, per="job").selected) == 20


def test_an_applicant_may_apply_to_two_programmes():
    twice = pl.concat([FRAME.with_columns(job=pl.lit(name)) for name in ("law", "art")])
    assert codes(fill(5, twice, per="job")) == {"several_offers"}


def test_seats_say_that_they_do_not_follow_a_tolerance():
    assert codes(fill(5, model=fit(FRAME, given("rating", tolerance=0.1)))) == {"equal_rates"}


def with_third(column, value):
    return FRAME.with_columns(FRAME[column].clone().scatter(2, value))


@pytest.mark.parametrize(
    ("seats", "frame", "per", "named"),
    [
        (5, with_third("id", " 0-0"), None, "Rows 1 and 3 both have the 'id' '0-0'"),
        (5, with_third("id", None), None, "Row 3 has no 'id'"),
        (5, with_third("group", "z"), None, "Row 3: .*'group = z'"),
        (5, with_third("job", None), "job", "Row 3 has no 'job'"),
        (5, FRAME.head(0), None, "no applicants"),
        (-1, FRAME, None, "`seats` must be a whole number of at least 0 and at most"),
        ({"cook": 1}, FRAME, None, "`per`"),
        ({"cook": 1}, FRAME, "job", "no number for 'clerk'"),
        ({"cook": 1, "Cook": 2}, FRAME, "job", "twice"),
    ],
)
def test_a_selection_that_could_wrong_someone_is_refused(seats, frame, per, named):
    with pytest.raises(InputError, match=named):
        fill(seats, frame, per=per)
