"""The console without a browser."""

import re
from html import unescape
from html.parser import HTMLParser

import httpx

from tests.support.server import CLIENT_OPTIONS


class Client(httpx.Client):
    """Sends forms as a browser does, with the token of the last page that it saw."""

    def __init__(self, url, key=None):
        super().__init__(base_url=url, **CLIENT_OPTIONS)
        if key:
            assert self.submit("/sign-in", key=key).status_code == 303

    def token(self):
        page = self.get("/files", follow_redirects=True).text
        return re.findall(r'name="token" value="(\w+)"', page)[-1]

    def submit(self, address, fields=(), /, **more):
        """Follow the redirect if it leads back to the same page."""
        answer = self.post(address, data={"token": self.token(), **dict(fields), **more})
        onward = answer.headers.get("location", "")
        return self.get(onward) if onward.partition("?")[0] == address else answer

    def open(self, address):
        return Page(self, self.get(address, follow_redirects=True))


class Page(HTMLParser):
    """A page's links, and in `fields` what a browser would send of its last form."""

    def __init__(self, client, answer):
        super().__init__()
        self.client, self.answer, self.text = client, answer, unescape(answer.text)
        self.fields, self.faulty, self._action, self._select = {}, [], None, None
        self.feed(answer.text)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if "aria-invalid" in has:
            self.faulty.append(has["id"].removeprefix("f-"))
        if tag == "form":
            self.fields, self._action = {}, has["action"]
        elif tag == "select":
            self._select = has["name"]
        elif tag == "option" and "selected" in has:
            self.fields[self._select] = [has["value"]]
        elif tag == "input" and has.get("value") and "name" in has:
            sent = has["type"] not in ("radio", "checkbox") or "checked" in has
            if sent:
                self.fields.setdefault(has["name"], []).append(has["value"])

    def follow(self, link):
        address = re.search(rf'<a [^>]*href="([^"]*)"[^>]*>{re.escape(link)}<', self.answer.text)
        return self.client.open(unescape(address[1]))

    def send(self, changes=(), /, **options):
        answer = self.client.post(self._action, data=self.fields | dict(changes), **options)
        assert answer.status_code == 303, "Back would have to send this form again"
        return self.client.open(answer.headers["location"])
