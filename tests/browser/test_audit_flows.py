"""From a dropped file to a report."""

import io

import openpyxl
import polars as pl
from playwright.sync_api import expect

from tests.support.audits import X_OR_BLANK
from tests.support.server import ok

LOG = "sex,outcome\n" + "F,yes\n" * 10 + "F,no\n" * 30 + "M,yes\n" * 20 + "M,no\n" * 20


def audit_on_screen(person, api):
    person.sees("Download report")
    return ok(api.get("/v1/audits/" + person.page.url.rpartition("/")[2]))


def test_from_a_semicolon_export_to_a_report_in_three_screens(person, api, reference_data):
    export = pl.read_csv(reference_data / "compas_log.csv").write_csv(separator=";")
    person.open("/")
    person.upload(export, "compas export.csv")
    person.fill({"Decision column": "score_text"})
    expect(person.page.get_by_role("radiogroup")).to_have_count(3)
    expect(person.page.locator("input:checked")).to_have_count(0)
    person.mark("Low")
    person.mark("Medium", "Unfavorable")
    person.mark("High", "Unfavorable")
    person.tick("sensitive", "race")
    person.check_page()
    person.press("Run audit")

    # ProPublica's counts of low scores.
    person.sees("1,522 of 3,696")
    assert b"1,522 of 3,696" in person.download("Download report")
    assert len(person.screens) == 3
    assert openpyxl.load_workbook(io.BytesIO(person.download("Download for Excel"))).sheetnames
    expect(person.page.locator(".chart")).to_be_visible()


def test_an_error_keeps_what_was_typed_and_points_at_the_field(person, api):
    person.open("/audits/new/" + api.upload(LOG + "M,pending\n")["id"])
    person.fill({"Decision column": "outcome"})
    person.mark("yes")
    person.tick("sensitive", "sex")
    person.unfold("Limits")
    person.fill({"Confidence level": "0,9"})
    person.press("Run audit")
    expect(person.page.get_by_role("alert")).to_contain_text("Mark 'no', 'pending' too")
    expect(person.page.get_by_role("alert")).to_be_focused()

    person.mark("no", "Unfavorable")
    person.mark("pending", "Leave out")
    person.press("Run audit")
    expect(person.field("Confidence level")).to_have_attribute("aria-invalid", "true")
    expect(person.field("Confidence level")).to_have_value("0,9")
    person.check_page()
    person.page.get_by_role("alert").get_by_role("link").click()
    expect(person.field("Confidence level")).to_be_focused()

    person.fill({"Confidence level": "90%"})
    person.page.keyboard.press("Enter")
    audit = audit_on_screen(person, api)
    assert (audit["confidence"], audit["rows"]["excluded"]["ignored"]) == (0.9, 1)
    assert audit["tables"][0]["cvs"] == 0.25


def test_a_favorable_value_does_not_pass_to_another_column(person, api):
    person.open("/audits/new/" + api.upload("sex,approved,defaulted\nF,1,1\nM,0,0\n")["id"])
    person.fill({"Decision column": "approved"})
    person.mark("1")
    person.field("Decision column").focus()
    person.fill({"Decision column": "defaulted"})
    person.sees("Which values of defaulted")
    expect(person.page.locator("input:checked")).to_have_count(0)
    expect(person.field("Decision column")).to_be_focused()


def test_a_dropped_file_that_is_refused_is_kept_for_the_next_try(person):
    person.open("/audits/new")
    person.unfold("Reading options")
    person.fill({"Header row": "-1"})
    dropped = person.page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "dropped.csv"));
            return transfer;
        }""",
        f"Quarterly export\n{LOG}",
    )
    person.page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(person.field("Header row")).to_have_attribute("aria-invalid", "true")
    person.fill({"Header row": "2"})
    person.press("Continue")
    person.sees("dropped.csv 80 rows, 2 columns")


def test_an_ambiguous_file_leads_to_its_reading_option(person, api):
    log = "sex;score\nF;1,250\nF;2,500\nM;3,125\nM;4,750\n"

    person.open("/audits/new")
    person.upload(log)
    person.field("The log holds scores, not decisions").check()
    person.fill({"Score column": "score", "Cutoff": "2"})
    person.tick("higher_is_favorable", "false")
    person.tick("sensitive", "sex")
    person.press("Run audit")
    person.press("Upload it again")
    person.fill({"Decimal mark": ","})
    person.upload(log)
    person.press("Run audit")
    assert audit_on_screen(person, api)["rows"]["favorable"] == 1


def test_back_and_a_reload_keep_choices_that_were_never_sent(person, api):
    person.open("/audits/new/" + api.upload(LOG)["id"])
    person.fill({"Decision column": "outcome"})
    person.mark("yes")
    person.tick("sensitive", "sex")
    person.unfold("Limits")
    person.fill({"Confidence level": "90%"})
    person.page.reload()
    person.press("Run audit")
    assert audit_on_screen(person, api)["confidence"] == 0.9
    person.page.go_back()
    expect(person.field("Confidence level")).to_have_value("90%")
    expect(person.page.locator("input:checked")).to_have_count(2)


def test_an_audit_without_javascript(visit, server, api):
    person = visit(server, java_script_enabled=False)
    person.open("/")
    person.upload(LOG)
    person.field("Decision column").select_option("outcome")
    person.press("Show the fields for these choices")
    person.mark("yes")
    person.tick("sensitive", "sex")
    person.press("Run audit")
    assert audit_on_screen(person, api)["tables"][0]["cvs"] == 0.25


def test_empty_cells_can_be_marked_unfavorable(person, api):
    person.open("/audits/new/" + api.upload(X_OR_BLANK)["id"])
    person.fill({"Decision column": "hired"})
    person.mark("x")
    person.mark("Empty cells", "Unfavorable")
    person.tick("sensitive", "race")
    person.check_page()
    person.press("Run audit")
    assert audit_on_screen(person, api)["headline"]["impact_ratio"] == 0.5
    person.sees("Black against White")


def test_a_long_audit_folds_on_screen_and_prints_whole(person, api):
    log = [
        {"sex": sex, "outcome": outcome, "day": f"2026-{month:02}-01"}
        for month in range(1, 13)
        for sex, outcome in ["Fy", "Fn", "Fn", "My", "My", "Mn"]
    ]
    request = {"decision": "outcome", "favorable": "y", "sensitive": "sex", "time": "day"}
    person.open("/audits/" + ok(api.post("/v1/audits", json=request | {"records": log}), 201)["id"])
    shown = person.page.locator(".audit :is(figure, table):visible")
    expect(person.page.get_by_text("0.50 times the rate")).to_be_visible()
    expect(shown).to_have_count(1)
    person.unfold("Trend")
    expect(shown).to_have_count(3)
    person.check_page()
    person.page.emulate_media(media="print")
    expect(shown).to_have_count(6)
