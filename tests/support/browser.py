"""The console as a person uses it, in Chromium."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}

_PATIENCE_MS = 90_000
_AXE = Axe()
expect.set_options(timeout=_PATIENCE_MS)


class Person:
    """One browser tab. `faults` gathers script errors, dialogs and requests to other hosts."""

    def __init__(self, browser, url, **options):
        self.page = browser.new_context(base_url=url, viewport=WIDE, **options).new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.faults, self.screens = [], []
        self.page.on("console", self._on_message)
        self.page.on("pageerror", self.faults.append)
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog), dialog.dismiss()))
        self.page.on("request", lambda r: r.url.startswith(url) or self.faults.append(r.url))
        self.page.on("load", lambda page: self.screens.append(page.url))

    def _on_message(self, message):
        # Chromium logs the status of a form that was refused on purpose.
        if not re.search(r"status of (409|422)", message.text):
            self.faults.append(message.text)

    def open(self, address):
        assert self.page.goto(address).status == 200, address

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fill(self, answers):
        for label, value in answers.items():
            if self.field(label).evaluate("control => control.tagName") == "SELECT":
                self.field(label).select_option(value)
            else:
                self.field(label).fill(value)

    def tick(self, name, *values):
        for value in values:
            self.page.locator(f"[name={name}][value='{value}']").check()

    def mark(self, value, meaning="Favorable"):
        row = self.page.get_by_role("radiogroup", name=value, exact=True)
        row.get_by_label(meaning, exact=True).check()

    def unfold(self, *titles):
        for title in titles:
            self.page.locator("summary", has_text=title).click()

    def press(self, name):
        main = self.page.get_by_role("main")
        button, link = (main.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        button.or_(link).first.click()

    def upload(self, content, name="data.csv"):
        text = content if isinstance(content, str) else content.write_csv()
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        self.page.locator("[type=file]").set_input_files(file)
        self.press("Continue")

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path().read_bytes()

    def sees(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def stat(self, name):
        return self.page.locator(".stat", has=self.page.locator("dt", has_text=name)).locator("dd")

    def sign_in(self, key):
        self.fill({"Key": key})
        self.press("Sign in")
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    def check_page(self):
        """No serious finding from axe-core, and no sideways scrolling on a telephone."""
        self.page.wait_for_load_state()
        found = _AXE.run(self.page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], self.page.url
        self.page.set_viewport_size(NARROW)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 390, self.page.url
        self.page.set_viewport_size(WIDE)
