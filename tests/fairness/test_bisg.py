import polars as pl
import pytest

from fairness import InputError, estimate_groups

RACES = ["white", "black", "api", "native", "multiple", "hispanic"]
NAMES = pl.DataFrame(
    [
        ("MUNOZ", 1, "10", "(S)", "6", "(S)", "0", "80"),
        ("NULL", 2, "50", "50", "0", "0", "0", "0"),
        ("NA", 3, "0", "0", "100", "0", "0", "0"),
    ],
    ["name", "rank", "pctwhite", "pctblack", "pctapi", "pctaian", "pct2prace", "pcthispanic"],
    orient="row",
)
AREAS = pl.DataFrame(
    [("00601", 10, 30, 0, 0, 0, 160), ("63110", 90, 20, 10, 10, 10, 40), ("99999", *[0] * 6)],
    ["zcta5", *RACES],
    orient="row",
)


def estimated(people, names=NAMES, areas=AREAS):
    data = dict(zip(("last", "zip"), zip(*people, strict=True), strict=True))
    return estimate_groups(data, surname="last", area="zip", surname_table=names, area_table=areas)


def test_known_answers(reference_data):
    known = {
        ("Diaz", 65201): [0.2647, 0.0159, 0.0519, 0.0020, 0.0120, 0.6536],
        ("Washington", 63110): [0.0141, 0.9676, 0.0007, 0.0006, 0.0159, 0.0011],
        ("O'Brien", "02127"): [0.9704, 0.0043, 0.0063, 0.0005, 0.0072, 0.0113],
        ("Null", 63110): [0.8912, 0.0805, 0.0043, 0.0013, 0.0198, 0.0029],
    }
    tables = (pl.read_csv(reference_data / f"{name}.csv.gz") for name in ("surnames", "zip_shares"))
    found = estimated([*known, ("", "00601")], *tables).probabilities.drop("p_basis").rows()
    assert found[:4] == [pytest.approx(row, abs=5e-5) for row in known.values()]
    # The 2010 Census counted 18,486 Hispanic people among the 18,570 of ZCTA 00601.
    assert found[4][5] == pytest.approx(18_486 / 18_570, abs=1e-4)


def test_each_basis_by_hand():
    people = [("Null", 601), ("Munoz", None), ("Zzz", 601), ("N/A", 99999), ("Na", 601)]
    found = estimated(people)
    assert found.probabilities.rows() == [
        pytest.approx((1 / 7, 6 / 7, 0, 0, 0, 0, "both")),
        pytest.approx((0.1, 0.02, 0.06, 0.02, 0, 0.8, "surname")),
        pytest.approx((0.05, 0.15, 0, 0, 0, 0.8, "area")),
        (*[None] * 6, "none"),
        (0, 0, 1, 0, 0, 0, "surname"),
    ]
    assert "surname and area: 1 (20.0%); by surname alone: 2 (40.0%)" in found.notes[0]
    assert "only 380 people" in found.notes[1]


def test_spellings_of_one_applicant():
    names = ["MUNOZ", " muñoz ", "Muñoz, Jr.", "Mu'noz III", "Munoz-Zzzz", "Zzzz-Munoz Sr"]
    zips = ["00601", "601", "601.0", "00601-1234", "006011234", "6011234"]
    found = estimated(zip(names, zips, strict=True)).probabilities
    assert (found.n_unique(), found["p_basis"][0]) == (1, "both")


LABELS = ["White", "Black or African American", "Asian", "American Indian and Alaska Native"]
NOT_HISPANIC = "!!Total:!!Not Hispanic or Latino:!!"


@pytest.mark.parametrize(
    "header",
    [
        ["P9_005N", "P9_006N", "P9_008N", "P9_007N", "P9_011N", "P9_002N", "P9_001N"],
        ["P005003", "P005004", "P005006", "P005005", "P005009", "P005010", "P005011"],
        [
            *(f"{NOT_HISPANIC}{label} alone" for label in LABELS),
            f"{NOT_HISPANIC}Two or More Races",
            "!!Total:!!Hispanic or Latino:",
            "!!Total:!!Hispanic or Latino:!!White alone",
        ],
    ],
)
def test_area_tables_as_the_bureau_publishes_them(header):
    published = AREAS.with_columns(zcta5="860Z200US" + pl.col("zcta5"), other=7)
    published.columns = ["GEO_ID", *header]
    people = [("Munoz", 63110), ("Null", 601)]
    assert estimated(people, areas=published).probabilities.equals(estimated(people).probabilities)


def test_tracts_are_not_cut_like_zip_codes():
    tracts = AREAS.with_columns(zcta5=pl.Series(["01001020100", "01001020200", "01001"]))
    assert estimated([("", 1001020100)], areas=tracts).probabilities["p_black"][0] == 0.15


MIXES = AREAS.head(2).with_columns(pl.col(RACES) / pl.sum_horizontal(RACES))


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"areas": MIXES}, "without its size"),
        ({"areas": MIXES.with_columns(pl.col(RACES) * 100)}, "without its size"),
        ({"areas": AREAS.drop("native")}, "no column for 'native'"),
        ({"areas": pl.concat([AREAS, AREAS])}, "several rows for '00601'"),
        ({"areas": AREAS.with_columns(api=-1)}, "'-1' in row 1 of 'api'"),
        ({"names": AREAS}, "add up to 1 or 100"),
        ({"names": NAMES.with_columns(pctapi=pl.lit("few"))}, "'few' in row 1"),
        ({}, "is in the tables"),
    ],
)
def test_what_cannot_be_used_is_refused(tables, words):
    with pytest.raises(InputError, match=words):
        estimated([("Zzz", "1")], **tables)
