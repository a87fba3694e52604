import inspect
import io
import re
from html.parser import HTMLParser
from itertools import pairwise

import openpyxl
import pytest

from fairness import audit_decisions
from service.audits.auditing import run_audit
from service.audits.reports import render_report
from service.audits.schemas import AuditOptions, Source
from service.kit.settings import Limits
from tests.support.audits import BERKELEY, EEOC, TALLIED, tallied_by_sex, tallied_groups, tallies

SHA256 = "0123456789abcdef" * 4
HOSTILE = [
    "<script>alert(1)</script>",
    '=HYPERLINK("http://x","y")',
    "$5 to $10 \\frac",
    "日本人",
    "_first",
    "<r>a&b</r>",
    "https://example.org/",
]


def audit_of(records, name="log.csv", **options):
    source = Source(kind="file", name=name, rows=len(records), sha256=SHA256, notes=["A note."])
    return run_audit(records, AuditOptions(**options), source, Limits(), "local")


class Page(HTMLParser):
    def __init__(self, audit):
        super().__init__()
        self.elements, self.texts, self.chart_texts = [], [], []
        self.in_chart = False
        self.feed(render_report(audit, "html").decode())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.in_chart |= tag == "figure"

    def handle_endtag(self, tag):
        self.in_chart &= tag != "figure"

    def handle_data(self, text):
        if text.strip() and self.lasttag != "style":
            (self.chart_texts if self.in_chart else self.texts).append(text.strip())


def sheets(audit):
    workbook = openpyxl.load_workbook(io.BytesIO(render_report(audit, "xlsx")))
    return {sheet.title: sheet for sheet in workbook}


def rows_of(sheet):
    headings, *rows = sheet.values
    return [dict(zip(headings, row, strict=True)) for row in rows]


def texts_of(workbook):
    return [str(cell) for sheet in workbook.values() for row in sheet.values for cell in row]


@pytest.fixture(scope="module")
def berkeley():
    log = [*tallied_by_sex(BERKELEY, "dept"), {"sex": "Male", "outcome": None, "n": 7}]
    return audit_of(log, sensitive="sex", strata="dept", **TALLIED)


@pytest.fixture(scope="module")
def hostile():
    log = [
        row
        for place, text in enumerate(HOSTILE)
        for row in tallies(10 + place, 60 - place, **{"<b>g": text, "=s": "@x", "t": "2026-01-01"})
    ]
    return audit_of(log, "<i>.csv", sensitive="<b>g", strata="=s", time="t", **TALLIED)


def test_the_request_offers_every_option_of_the_library():
    options = inspect.signature(audit_decisions).parameters.keys()
    assert set(AuditOptions.model_fields) == options - {"data", "more", *Limits.model_fields}


def test_both_reports_record_what_a_filing_needs(berkeley):
    for texts in (Page(berkeley).texts, texts_of(sheets(berkeley))):
        whole = " ".join(texts)
        for needed in (SHA256, berkeley.id, '"strata": "dept"', "Mantel-Haenszel", "A note."):
            assert needed in whole
        assert f"Evenhand {berkeley.software_version}" in texts
        assert texts[texts.index("Left out: no decision") + 1] == "7"
        assert all(finding.message in texts for finding in berkeley.findings)
        assert not re.search(r"\b(fair|compliant)\b", whole, re.IGNORECASE)


def test_the_page_shows_the_figures_and_names_its_charts(berkeley):
    page = Page(berkeley)
    assert {"1,835", "557", "30.4%", "0.68", "0.63 to 0.74", "1.105", "Below limit"} <= {
        *page.texts
    }
    charts = [attributes for _, attributes in page.elements if attributes.get("role") == "img"]
    assert [bool(chart["aria-label"]) for chart in charts] == [True] * 2


def test_the_workbook_holds_real_numbers():
    audit = audit_of(tallied_groups(EEOC), sensitive="race", **TALLIED)
    black, white = rows_of(sheets(audit)["Groups"])
    assert [black[key] for key in ("race", "Rows", "Rate", "Impact ratio")] == [
        "Black",
        40,
        0.3,
        0.5,
    ]
    ends = black["Impact ratio, low"], black["Impact ratio, high"]
    assert ends == pytest.approx(audit.tables[0].groups[0].impact_ratio_interval)
    assert (white["p"], white["Status"]) == (None, "Reference")


def test_users_text_stays_text_in_a_page_that_needs_nothing_else(hostile):
    page = Page(hostile)
    assert set(HOSTILE) <= set(page.texts)
    assert set(HOSTILE) <= set(page.chart_texts)
    assert not {"script", "b", "i", "r", "a", "img"} & {tag for tag, _ in page.elements}
    links = {a[key] for _, a in page.elements for key in ("href", "src") if key in a}
    assert all(link.startswith(("#", "data:")) for link in links)


def test_users_text_stays_text_in_the_workbook(hostile):
    workbook = sheets(hostile)
    assert {row["<b>g"] for row in rows_of(workbook["Groups"])} == set(HOSTILE)
    cells = [cell for sheet in workbook.values() for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_hidden_characters_cannot_reorder_the_figures_beside_them():
    cells = {"a\0\u202eb": (1, 40), "عربي": (30, 40)}
    page = Page(audit_of(tallied_groups(cells), sensitive="race", **TALLIED))
    assert {"a\ufffd\ufffdb", "عربي\u200e"} <= set(page.texts) & set(page.chart_texts)


@pytest.mark.parametrize(
    ("log", "options"),
    [
        ({"g": [None, None], "d": [1, 0]}, {}),
        ({"g": ["a", "a"], "d": [1, 0]}, {}),
        ({"g": ["a", "b"], "d": [0, 0]}, {}),
        ({"g": ["a", "b"], "d": [1, 0]}, {"min_share": 0.9}),
        ({"g": ["a", "b"], "d": [1, 0], "s": [None, None], "t": [None, None]}, {}),
        ({"g": ["a"] * 9 + ["b"], "d": [0] * 8 + [1, 1]}, {"reference": {"g": "a"}}),
        ({"g": [0.3, 1], "d": [1, 0]}, {"sensitive": None, "group_probabilities": "g"}),
        (
            {"g": ["a", "b"], "d": [1, 0]},
            {"decision": None, "favorable": None, "score": "d", "cutoff": 0},
        ),
    ],
)
def test_undefined_figures_are_never_shown_as_numbers(log, options):
    rows = len(log["g"])
    log = {"s": ["x"] * rows, "t": ["2026-01-01"] * rows, "y": [1] * rows} | log
    usual = {"sensitive": "g", "decision": "d", "favorable": 1, "strata": "s", "time": "t"}
    audit = audit_of(log, truth="y", truth_favorable=1, **usual | options)
    page = Page(audit)
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(page.texts + page.chart_texts))
    assert rows_of(sheets(audit)["Overview"])[0]["NMI"] == pytest.approx(audit.tables[0].nmi)


def test_rounding_shows_no_figure_as_none_or_all_that_is_not():
    def page(*counts):
        cells = zip("AABB", ["yes", "no"] * 2, counts, strict=True)
        log = [{"group": group, "hired": hired, "n": n} for group, hired, n in cells]
        return Page(audit_of(log, decision="hired", favorable="yes", sensitive="group", count="n"))

    assert {"<0.1%", ">99.9%"} <= set(page(1, 4999, 4999, 1).texts)
    assert "<0.0001" in page(500, 500, 501, 499).texts


def test_the_head_of_a_report_points_to_what_reading_noted():
    log = [{"sex": "F", "hired": "yes"}]
    texts = Page(audit_of(log, decision="hired", favorable="yes", sensitive="sex")).texts
    assert texts.index("1; see “Reading noted”") < texts.index("Findings") < texts.index("A note.")


def test_charts_put_marks_at_their_figures_and_say_what_is_off_the_scale():
    cells = {"Reference": (10, 100), "Half": (5, 100), "Fivefold": (50, 100)}
    log = [row | {"t": "2026-01-01"} for row in tallied_groups(cells)]
    audit = audit_of(log, sensitive="race", reference={"race": "Reference"}, time="t", **TALLIED)
    page = Page(audit)
    marks = [
        (mark["class"].removeprefix("mark "), float(place["x"].rstrip("%")))
        for (_, place), (tag, mark) in pairwise(page.elements)
        if tag == "path"
    ]
    # Each group's rate on a scale to 60%, and its ratio on one to 2.
    assert marks[:6] == [
        *[("dot", 83.33), ("beyond", 100)],
        *[("diamond", 16.67), ("diamond", 50)],
        *[("alert", 8.33), ("alert", 25)],
    ]
    assert {"5.00", "Above the scale"} <= set(page.chart_texts)
