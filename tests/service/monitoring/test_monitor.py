from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import normalized_mutual_info_score
from sqlalchemy import event
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from service.demo.population import loan_applications
from service.kit.settings import Settings
from service.monitoring.monitor import monitor_model
from service.monitoring.schemas import MonitorQuery
from service.storage.store import Store
from tests.support.console import Client
from tests.support.history import log_at, poorer_women
from tests.support.server import ok, refused

SUNDAY = datetime(2024, 3, 3, 22, 30, tzinfo=UTC)
DAY = timedelta(days=1)
FEMALE, MALE = {"sex": "Female"}, {"sex": "Male"}


@pytest.fixture(scope="module")
def store(server):
    return Store(Settings(data_dir=server.data_dir))


def monitor(api, name, **query):
    return ok(api.get(f"/v1/models/{name}/monitor", params=query))


@pytest.fixture(scope="module")
def history(api, store, loans_request):
    """A model with a calm Sunday and Monday, and a Wednesday on which women's incomes halve."""
    api.fit(name="watched", **loans_request)
    days = {
        SUNDAY: loan_applications(900, seed=2),
        SUNDAY + timedelta(hours=2): loan_applications(700, seed=3),
        SUNDAY + 3 * DAY: poorer_women(loan_applications(1_100, seed=4)),
    }
    return [log_at(store, "watched", moment, rows) for moment, rows in days.items()]


def test_figures_match_independent_ones(api, history):
    report = monitor(api, "watched")
    assert report["sensitive"] == ["sex"]
    shown = [*report["windows"], report["overall"]]
    for window, decided in zip(shown, [*history, pl.concat(history)], strict=True):
        women, men = (decided.filter(sex=sex)["favorable"] for sex in ("Female", "Male"))
        assert (window["rows"], window["unknown"]) == (decided.height, 0)
        assert window["favorable"] == decided["favorable"].sum()
        assert window["reference"] == MALE
        for group, own in zip(window["groups"], (women, men), strict=True):
            assert group["rate"] == pytest.approx(own.mean())
            wilson = proportion_confint(own.sum(), len(own), method="wilson")
            assert group["rate_interval"] == pytest.approx(wilson)
        assert window["cvs"] == pytest.approx(men.mean() - women.mean())
        newcombe = confint_proportions_2indep(men.sum(), len(men), women.sum(), len(women))
        assert window["cvs_interval"] == pytest.approx(newcombe)
        nmi = normalized_mutual_info_score(
            decided["sex"], decided["favorable"], average_method="geometric"
        )
        assert window["nmi"] == pytest.approx(nmi)
        below = np.bincount(decided["score_bin"], minlength=19).cumsum() / decided.height
        drift = np.abs(below[::2] - np.arange(1, 11) / 10).max()
        assert window["score_drift"] == pytest.approx(drift, abs=0.015)


def test_only_the_shifted_day_and_group_raise_alerts(api, history):
    alerts = [alert for alert in monitor(api, "watched")["alerts"] if alert["scope"] == "window"]
    assert {(a["code"], a["start"], a["group"]["sex"], a["version"]) for a in alerts} == {
        ("rate_gap", "2024-03-06T00:00:00Z", "Female", 1),
        ("score_drift", "2024-03-06T00:00:00Z", "Female", 1),
    }
    assert "Scores for sex = Female are lower" in alerts[1]["message"]
    assert monitor(api, "watched", until="2024-03-05")["alerts"] == []


def test_a_gap_that_takes_two_days_to_show_is_dated_by_both(
    server, api, store, history, loans_request
):
    decided = history[2].drop("favorable", "score_bin")

    def day(approved_women):
        """Of 200 women and 200 men, half of whom are approved."""
        wanted = {"Female": approved_women, "Male": 100}
        return pl.concat(
            decided.filter(history[2]["favorable"] == favorable, sex=sex).sample(
                count if favorable else 200 - count, with_replacement=True, seed=0
            )
            for sex, count in wanted.items()
            for favorable in (True, False)
        )

    api.fit(name="twice", **loans_request)
    for days, approved_women in enumerate([100, 100, 100, 64, 64, 100]):
        log_at(store, "twice", SUNDAY + days * DAY, day(approved_women))
    [alert] = [each for each in monitor(api, "twice")["alerts"] if each["code"] == "rate_gap"]
    assert (alert["scope"], alert["group"]) == ("period", FEMALE)
    assert (alert["start"], alert["end"]) == ("2024-03-06T00:00:00Z", "2024-03-08T00:00:00Z")
    assert "32.0% for sex = Female" in alert["message"]
    page = Client(server.url).open("/models/twice/monitor")
    assert "Two days together, from 6 Mar 2024" in page.text

    api.fit(name="weekly", **loans_request)
    for weeks, approved_women in enumerate([100, 100, 100, 64, 64, 100]):
        log_at(store, "weekly", SUNDAY + 7 * weeks * DAY, day(approved_women))
    document = api.get("/v1/models/weekly/versions/1/report").text
    assert "Two weeks together, from 2024-03-18</dt><dd>The favorable rate is 32.0%" in document
    assert "Whole period</dt><dd>Scores for sex = Female are lower" in document


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"window": "week"}, [("02-26T00", "03-04T00", 900), ("03-04T00", "03-11T00", 1800)]),
        ({"window": "hour"}, [("03-06T22", "03-06T23", 1100)]),
        (
            {"window": "hour", "since": "2024-03-03T22:45", "until": "2024-03-04T00:01"},
            [("03-03T22", "03-03T23", 900), ("03-04T00", "03-04T01", 700)],
        ),
        ({"until": "2024-03-04T01:00+01:00"}, [("03-03T00", "03-04T00", 900)]),
        ({"window": "week", "since": "2024-03-05"}, [("03-05T00", "03-11T00", 1100)]),
        ({"source": "batch"}, []),
    ],
)
def test_windows_and_filters(api, history, query, expected):
    report = monitor(api, "watched", **query)
    assert [(w["start"][5:13], w["end"][5:13], w["rows"]) for w in report["windows"]] == expected
    assert (report["overall"] is None) == (not expected)


def test_the_reply_states_the_whole_hours_that_it_used(api, history):
    report = monitor(api, "watched", since="2024-03-03T22:45", until="2024-03-04T00:01")
    assert (report["since"], report["until"]) == ("2024-03-03T22:00:00Z", "2024-03-04T01:00:00Z")
    report = monitor(api, "watched")
    assert (report["since"], report["until"]) == ("2024-03-03T00:00:00Z", "2024-03-07T00:00:00Z")


def test_inputs_that_stop_arriving_or_draw_warnings_raise_alerts(api, store, loans_request, name):
    api.fit(name=name, **loans_request)
    applicants = loan_applications(300, seed=6)
    log_at(store, name, SUNDAY, applicants)
    log_at(store, name, SUNDAY + DAY, applicants.with_columns(debt_ratio=None))
    log_at(store, name, SUNDAY + 2 * DAY, applicants.with_columns(housing=pl.lit("houseboat")))
    alerts = monitor(api, name)["alerts"]
    raised = {(a["code"], a["start"][8:10], *a["features"]) for a in alerts if a["features"]}
    assert {("missing_inputs", "04", "debt_ratio"), ("input_warnings", "05", "housing")} <= raised
    assert all(a["start"][8:10] != "03" for a in alerts if a["scope"] == "window")


def test_misspelled_groups_are_named_and_can_be_replaced(api, loans_request, name):
    api.fit(name=name, method="baseline", **loans_request)
    answers = api.predict(name, loan_applications(2, seed=7).drop("sex").to_dicts())

    def attach(*sexes, **options):
        outcomes = [
            {"decision_id": answer["decision_id"], "group": {"sex": sex}}
            for answer, sex in zip(answers, sexes, strict=True)
        ]
        return api.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes, **options})

    misspelled = [{"sex": "F"}, {"sex": "M"}]
    assert ok(attach("F", "M"))["new_groups"] == monitor(api, name)["new_groups"] == misspelled
    assert "`replace`" in refused(attach("Female", "Male"), 409, "group_differs")
    corrected = ok(attach("Female", "Male", replace=True))
    assert corrected == {"decisions": 2, "replaced": 2, "new_groups": []}
    assert [each["group"] for each in monitor(api, name)["overall"]["groups"]] == [FEMALE, MALE]


def test_a_group_that_was_never_sent_as_trained_raises_an_alert(api, store, loans_request, name):
    api.fit(name=name, method="baseline", **loans_request)
    applicants = loan_applications(300, seed=7).with_columns(pl.col("sex").replace("Female", "F"))
    log_at(store, name, SUNDAY, applicants)
    report = monitor(api, name)
    assert report["overall"]["cvs"] is None
    assert ("missing_groups", FEMALE) in [(a["code"], a["group"]) for a in report["alerts"]]


def test_a_group_that_a_decision_read_is_never_replaced(api, loans_request, name):
    api.fit(name=name, **loans_request)
    [answer] = api.predict(name, [loan_applications(1, seed=7).to_dicts()[0] | FEMALE])
    body = {"outcomes": [{"decision_id": answer["decision_id"], "group": MALE}], "replace": True}
    detail = refused(api.post(f"/v1/models/{name}/outcomes", json=body), 409, "group_differs")
    assert "never replaced" in detail


def test_the_log_itself_is_never_read(server, history):
    store, statements = Store(Settings(data_dir=server.data_dir)), []
    event.listen(store.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    assert monitor_model(store, "watched", MonitorQuery()).overall.rows == 2_700
    words = Counter(" ".join(statements).split())
    assert words["decision_counts"] > 0
    assert words["decisions"] == 0


def test_versions_unknown_groups_and_a_deleted_model(api, store, loans_request, name):
    url = f"/v1/models/{name}"
    api.fit(name=name, **loans_request)
    api.fit(name=name, method="baseline", promote=True, **loans_request)
    applicants = loan_applications(1_500, seed=5)
    log_at(store, name, SUNDAY, applicants, version=1)
    log_at(store, name, SUNDAY + DAY, applicants)
    log_at(store, name, SUNDAY + 100 * DAY, applicants.head(40).drop("sex"))

    report = monitor(api, name, since="2024-01-01")
    fair, unconstrained, blind = report["windows"]
    assert [window["versions"] for window in report["windows"]] == [[1], [2], [2]]
    assert abs(fair["cvs"]) < 0.08 < 0.2 < unconstrained["cvs"]
    raised = [(alert["code"], alert["start"]) for alert in report["alerts"]]
    assert raised == [("missing_groups", blind["start"])], "the second card showed its gap"
    assert (blind["rows"], blind["unknown"], blind["groups"]) == (40, 40, [])
    assert (blind["cvs"], blind["nmi"]) == (None, None)
    assert monitor(api, name)["overall"]["score_drift"] == blind["score_drift"] > 0
    too_many = api.get(f"{url}/monitor", params={"window": "hour", "since": "2024-01-01"})
    refused(too_many, 422, "too_many_windows")

    # Groups that are learned later, in any spelling, and that training never saw.
    rejected = applicants.head(200).drop("sex").with_columns(income=5_000, debt_ratio=0.9)
    answers = api.predict(name, rejected.to_dicts())
    api.predict(name, applicants.to_dicts())
    outcomes = [
        {"decision_id": answer["decision_id"], "group": {"sex": "Other" if i % 4 else "OTHER"}}
        for i, answer in enumerate(answers)
    ]
    ok(api.post(f"{url}/outcomes", json={"outcomes": outcomes}))
    today = monitor(api, name, window="week")
    assert [g["rows"] for g in today["overall"]["groups"] if g["group"]["sex"] == "Other"] == [200]
    assert [a["group"] for a in today["alerts"] if a["code"] == "rate_gap"] == [{"sex": "Other"}]

    ok(api.delete(url), 204)
    after = monitor(api, name, since="2024-01-01", until="2024-12-01")
    assert after["unchecked_versions"] == [1, 2]
    assert after["overall"]["score_drift"] is None
    assert [w["groups"] for w in after["windows"]] == [w["groups"] for w in report["windows"]]


def test_refusals(api, history):
    refused(api.get("/v1/models/never/monitor"), 404, "model_not_found")
    url = "/v1/models/watched/monitor"
    refused(api.get(url, params={"version": 2}), 404, "version_not_found")
    refused(api.get(url, params={"window": "month"}), 422, "invalid_request")
    backwards = {"since": "2024-03-05", "until": "2024-03-04"}
    refused(api.get(url, params=backwards), 422, "invalid_period")
