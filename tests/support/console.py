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
        return re.search(r'name="token" value="(\w+)"', page)[1]

    def submit(self, address, fields=(), /, **more):
        return self.post(address, data={"token": self.token(), **dict(fields), **more})
