"""A few callers who keep asking a test's own server for decisions."""

import threading
import time
from collections import Counter

import httpx

from tests.support.server import Api, eventually

_MOST_REQUESTS_EACH = 100_000


class Load:
    """Runs within its block. `answers` holds each record sent, with the body of its 200."""

    def __init__(self, server, name, records, *, callers=4, pause=0.0):
        self.answers = []
        self._others = []
        self._done = threading.Event()
        arguments = (server.url, f"/v1/models/{name}/predict", records, pause)
        self._threads = [
            threading.Thread(target=self._call, args=arguments) for _ in range(callers)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    @property
    def failures(self):
        """How often each other status came. None stands for no answer at all."""
        return Counter(self._others)

    @property
    def decision_ids(self):
        return {body["predictions"][0]["decision_id"] for _, body in self.answers}

    def await_answers(self, count):
        target = len(self.answers) + count
        eventually(lambda: len(self.answers) >= target)

    def _call(self, url, path, records, pause):
        with Api(url) as api:
            for number in range(_MOST_REQUESTS_EACH):
                if self._done.wait(pause):
                    return
                record = records[number % len(records)]
                try:
                    response = api.post(path, json={"records": [record]})
                except httpx.TransportError:
                    response = None
                if response is not None and response.status_code == 200:
                    self.answers.append((record, response.json()))
                else:
                    self._others.append(response and response.status_code)
                    time.sleep(0.1)
