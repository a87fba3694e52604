"""The console without a browser."""

import re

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
