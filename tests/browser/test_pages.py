"""Every page in Chromium: with nothing in it, with the demo, and with hostile text."""

import re

from playwright.sync_api import expect

from service.console.routes import router
from tests.support.furnishing import HOSTILE
from tests.support.server import Server, ok

NOT_PAGES = (
    "/notice",
    "unmatched.",
    "/static/",
    "report.",
    "decisions.",
    "offers.",
    "/sign-in",
    "/jobs/",
)


def addresses(api):
    """An address for every page, about the hostile model and file."""

    def latest(path):
        return ok(api.get(f"/v1/{path}"))["items"][0]["id"]

    names = {
        "name": "hostile",
        "version": 2,
        "dataset_id": latest("datasets"),
        "audit_id": latest("audits"),
        "erasure_id": latest("erasures"),
        "comparison_id": latest("comparisons"),
        "search_id": latest("searches"),
        **{f"{n}_id": latest(f"models/hostile/{n}s") for n in ("selection", "decision")},
        "file_id": next(
            j["id"] for j in ok(api.get("/v1/jobs"))["items"] if j["kind"] == "outcomes"
        ),
        "backtest_id": latest("models/hostile/versions/2/backtests"),
        "batch_id": latest("models/hostile/batches"),
    }
    pages = (route.path for route in router.routes if "GET" in route.methods)
    return [path.format(**names) for path in pages if not any(n in path for n in NOT_PAGES)]


def test_every_page_is_accessible_and_shows_hostile_text_as_text(visit, furnished):
    person, showing = visit(furnished), set()
    person.open("/")
    person.check_page()
    person.sign_in(furnished.keys["admin"])
    for address in addresses(furnished.api):
        person.open(address)
        person.page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        text = person.page.get_by_role("main").inner_text()
        assert person.page.locator("main img").count() == 0, address
        assert not re.search(r"\b(fair|compliant|nan|None%)\b|&lt;|`", text, re.I), address
        if HOSTILE.partition('"')[0] in text:  # an upload rewrites a quote in a file's name
            showing.add(address.split("/")[1])
        person.check_page()
    assert showing >= {"audits", "models", "files", "batches", "seats", "decisions", "comparisons"}
    assert "searches" in showing


def test_hostile_choices_come_back_as_they_were_sent(visit, furnished):
    person = visit(furnished)
    person.open("/models/hostile/versions/1/try")
    person.sign_in(furnished.keys["predictor"])
    person.fill({f"sex{HOSTILE}": f"Female{HOSTILE}", f"housing{HOSTILE}": f"own{HOSTILE}"})
    person.fill({"income": HOSTILE})
    person.press("Try")
    expect(person.page.get_by_role("alert")).to_contain_text(f"'{HOSTILE}' is not a number")
    expect(person.field("income")).to_have_value(HOSTILE)
    person.fill({"income": "250000"})
    person.press("Try")
    person.sees(f"Favorable written as yes{HOSTILE}")

    person.page.get_by_role("button", name="Sign out").click()
    expect(person.field("Key")).to_be_visible()
    person.open("/models")
    assert "/sign-in" in person.page.url


def test_the_demo_is_marked_as_generated_and_its_monitor_agrees_with_the_api(visit, furnished):
    person = visit(furnished)
    person.open("/")
    person.sign_in(furnished.keys["auditor"])
    for address in ("/models", "/audits", "/files", "/jobs"):
        person.open(address)
        marked = person.page.get_by_role("row").filter(has=person.page.locator(".generated"))
        expect(marked).to_have_count(2 if address in ("/models", "/jobs") else 1)
        expect(marked.filter(has_text="loans")).to_have_count(1)

    person.open("/models/demo-loans/monitor")
    expect(person.page.get_by_role("heading", level=1)).to_contain_text("Generated")
    person.fill({"Window": "week"})
    person.press("Show")
    person.sees("Largest gap (CVS), by week")
    monitor = ok(furnished.api.get("/v1/models/demo-loans/monitor", params={"window": "week"}))
    expect(person.stat("Decisions").first).to_have_text(f"{monitor['overall']['rows']:,}")
    expect(person.stat("CVS").first).to_contain_text(f"{abs(monitor['overall']['cvs']):.3f}")
    expect(person.page.locator(".tall .mark")).to_have_count(len(monitor["windows"]))
    person.check_page()


def test_an_empty_page_says_what_to_do_and_policy_narrows_the_methods(visit, tmp_path, loans):
    with Server(tmp_path, "--no-worker", allow_group_aware=False) as empty:
        person = visit(empty)
        for address in ("/audits", "/models", "/comparisons", "/decisions", "/jobs", "/activity"):
            person.open(address)
            expect(person.page.locator(".empty").get_by_role("link")).to_be_visible()
        person.open("/")
        person.check_page()

        person.press("Fit a model")
        person.upload(loans)
        person.fill({"Outcome column": "approved", "Model name": "waiting"})
        person.mark("yes")
        person.tick("sensitive", "sex")
        offered = person.page.locator("[name=method]").evaluate_all("all => all.map(m => m.value)")
        assert offered == ["group_blind", "gap_penalty", "baseline"]
        person.tick("method", "group_blind")
        person.press("Fit model")

        # With no worker the job waits, so there is time to cancel it.
        expect(person.page.get_by_role("progressbar")).to_be_visible()
        person.check_page()
        person.press("Cancel job")
        person.sees("Cancelled")
        assert ok(empty.api.get("/v1/jobs"))["items"][0]["status"] == "cancelled"
