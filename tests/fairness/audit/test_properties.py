"""What must not change a figure: row order, tallying, and the names of groups."""

import json
import re
from collections import Counter
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness import audit_decisions

ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "race": st.sampled_from(["a", "b", "c", None]),
            "sex": st.sampled_from(["f", "m", None]),
            "outcome": st.sampled_from(["yes", "no", "no", "gone", None]),
            "score": st.sampled_from([0.1, 0.2, 0.7, 3, None]),
            "repaid": st.sampled_from([0, 1, None]),
            "branch": st.sampled_from(["x", "y", None]),
            "day": st.sampled_from(["2026-01-01", "2026-02-01", None]),
            "p": st.sampled_from([0, 0.25, 0.5, 1, None]),
            "n": st.integers(0, 12),
        }
    ),
    max_size=20,
)
ANCHOR = {"race": "a", "sex": "f", "outcome": "yes", "score": 1, "repaid": 1, "branch": "x"}
ANCHOR |= {"day": "2026-01-01", "p": 0.5, "n": 1}

CONTEXT = {"truth": "repaid", "truth_favorable": 1, "strata": "branch", "time": "day"}
DECIDED = {"decision": "outcome", "favorable": "yes", "unfavorable": "no", "ignore": "gone"}
OPTIONS = st.sampled_from(
    [
        {"sensitive": ["race", "sex"], **DECIDED, **CONTEXT},
        {"sensitive": "race", "score": "score", "cutoff": "median", "min_share": 0.1, **CONTEXT},
        {"group_probabilities": "p", **DECIDED, **CONTEXT},
    ]
)


def audit(records, options, **more):
    """The result as JSON would carry it, without the last bits of float sums."""
    text = json.dumps(asdict(audit_decisions(records, **options, **more)), allow_nan=False)
    return json.loads(text, parse_float=lambda digits: round(float(digits), 8))


@pytest.mark.slow
@settings(max_examples=40)
@given(ROWS, OPTIONS, st.randoms(use_true_random=True))
def test_row_order_and_tallying_change_nothing(rows, options, random):
    rows = [ANCHOR, *rows]
    people = [row for row in rows for _ in range(row["n"])]
    random.shuffle(people)
    parts = [(row, random.randint(0, row["n"])) for row in rows]
    split = [row | {"n": n} for row, part in parts for n in (part, row["n"] - part)]
    expected = audit(people, options)
    assert audit(rows, options, count="n") == expected
    assert audit(split[::-1], options, count="n") == expected


@settings(max_examples=40)
@given(ROWS, st.permutations(["Zulu", "10", "Ärzte"]))
def test_renaming_groups_changes_no_figure(rows, names):
    renamed = dict(zip("abc", names, strict=True))
    options = {"sensitive": "race", "count": "n", **DECIDED, **CONTEXT}
    rows = [ANCHOR, *rows]
    [before] = audit(rows, options)["tables"]
    [after] = audit([row | {"race": renamed.get(row["race"])} for row in rows], options)["tables"]

    def figures(table):
        return Counter(re.sub(r'"race": "[^"]*"', "", json.dumps(g)) for g in table["groups"])

    overall = ["cvs", "cvs_interval", "nmi", "unknown"]
    assert [after[key] for key in overall] == [before[key] for key in overall]
    # Between groups with the very same counts, only the name can pick the reference.
    expected = before["reference"] and {"race": renamed[before["reference"]["race"]]}
    if after["reference"] == expected:
        assert figures(after) == figures(before)
    else:
        counts = [(g["favorable"], g["rows"]) for g in before["groups"]]
        assert len(set(counts)) < len(counts)


@pytest.mark.slow
@settings(max_examples=60)
@given(ROWS, OPTIONS)
def test_rows_add_up_and_figures_lie_in_their_intervals(rows, options):
    rows = [ANCHOR, *rows]
    result = audit(rows, options, count="n")
    counts = result["rows"]
    assert counts["total"] == sum(row["n"] for row in rows)
    assert counts["total"] == counts["analyzed"] + sum(counts["excluded"].values())
    for table in result["tables"]:
        grouped = sum(group["rows"] for group in table["groups"])
        assert table["unknown"] + grouped == pytest.approx(counts["analyzed"])
        for group in table["groups"]:
            for figure in ("rate", "cvs", "impact_ratio"):
                if ends := group[f"{figure}_interval"]:
                    assert ends[0] <= group[figure] <= ends[1]
    severities = [finding["severity"] for finding in result["findings"]]
    assert severities == sorted(severities, key=["high", "medium", "note"].index)
    assert not re.search(r"\b(fair|unfair|complian)", json.dumps(result["findings"]), re.I)
