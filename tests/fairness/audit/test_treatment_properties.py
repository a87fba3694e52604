"""Any small log gets an answer that can be stored, or a refusal."""

import json
from dataclasses import asdict

from hypothesis import given, settings
from hypothesis import strategies as st

from fairness import InputError, audit_decisions
from tests.support.marks import warns_of_nothing

ROW = st.fixed_dictionaries(
    {
        "g": st.sampled_from(["a", "b", "c", None]),
        "h": st.sampled_from("xy"),
        "p": st.sampled_from([0, 0.3, 0.9, 1, None]),
        "d": st.sampled_from([0, 1, 1, None]),
        "x": st.sampled_from([0, 1, 2.5, -1e9, None]),
        "k": st.sampled_from(["u", "v", " ", "w"]),
        "n": st.sampled_from([0, 1, 1, 50]),
    }
)


@warns_of_nothing
@settings(max_examples=30)
@given(
    st.lists(ROW, min_size=1, max_size=25),
    st.sampled_from([{"sensitive": "g"}, {"sensitive": ["g", "h"]}, {"group_probabilities": "p"}]),
    st.sampled_from([{"decision": "d", "favorable": 1}, {"amount": "d"}]),
)
def test_every_figure_is_finite_and_no_pair_is_upside_down(rows, groups, outcome):
    log = [row | {"id": n} for n, row in enumerate(rows)]
    try:
        audit = audit_decisions(
            log, **groups, **outcome, controls=["x", "k"], count="n", id_column="id"
        )
    except InputError:
        return
    json.dumps(asdict(audit), allow_nan=False)
    assert all(pair.declined.rating >= pair.approved.rating for pair in audit.pairs)
    for group in (group for table in audit.tables for group in table.groups if group.adjusted):
        assert group.adjusted.p_value is not None or group.adjusted.doubts
