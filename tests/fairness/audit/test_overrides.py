import polars as pl
import pytest
from scipy.stats import fisher_exact

from fairness import InputError, audit_decisions
from tests.support.audits import TALLIED, codes, group, message, tallies
from tests.support.treatment import DECIDED, SHARES, estimated_log

LOG = [
    *tallies(30, 100, race="White", policy="no"),
    *tallies(195, 200, race="White", policy="yes"),
    *tallies(5, 100, race="Black", policy="no"),
    *tallies(96, 100, race="Black", policy="yes"),
    *tallies(3, 7, race="Black", policy=None),
    *tallies(1, 2, race="Asian", policy="yes"),
]


def audit(words=None, **options):
    log = [row | {"policy": (words or {}).get(row["policy"], row["policy"])} for row in LOG]
    return audit_decisions(log, sensitive="race", recommended="policy", **TALLIED, **options)


def test_each_way_is_a_share_of_those_who_could_be_overridden_that_way():
    result = audit()
    black, asian = (group(result.tables[0], race).overrides for race in ("Black", "Asian"))
    assert (black.to_favorable, black.to_unfavorable) == (0.05, 0.04)
    assert black.to_favorable_p_value == pytest.approx(fisher_exact([[5, 95], [30, 70]])[1])
    # Three pairs of groups, in two ways.
    assert black.to_favorable_p_value_adjusted == pytest.approx(6 * black.to_favorable_p_value)
    assert (asian.to_favorable, asian.to_unfavorable) == (None, 0.5)
    assert result.rows.missing_recommendation == 7
    assert codes(result).count("override_gap") == 1
    assert "5 of 100, against 30 of 100" in message(result, "override_gap")


def test_recommendations_may_have_words_of_their_own():
    assert audit({"yes": "pass", "no": "fail"}, recommended_favorable="pass") == audit()


@pytest.mark.parametrize("words", [{"yes": "pass", "no": "fail"}, {"yes": "pass", "no": "pass"}])
def test_other_words_are_never_guessed(words):
    with pytest.raises(InputError) as refusal:
        audit(words)
    assert refusal.value.field == "recommended_favorable"


def test_estimated_groups_are_not_passed_in_silence():
    log = estimated_log(4000)[0].with_columns(policy=(pl.col("score") > 0).cast(int))
    asked = {"group_probabilities": SHARES, "recommended": "policy", **DECIDED}
    assert "overrides_untested" in codes(audit_decisions(log, **asked))
    assert "adjusted_gap" in codes(audit_decisions(log, controls="policy", **asked))
