import pytest

from tests.support.entries import check_batch_logs_as_predict_does


@pytest.mark.parametrize(
    ("options", "asked"),
    [({}, {}), ({"method": "group_blind"}, {"explain": True, "trial": True})],
    ids=["plain", "explained trial"],
)
def test_a_batch_logs_as_predict_does(server, loans, name, options, asked):
    check_batch_logs_as_predict_does(server, loans, name, options, asked)
