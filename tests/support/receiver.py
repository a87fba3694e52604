"""A webhook's receiver on loopback, which checks each message with `standardwebhooks`."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sqlalchemy import select
from standardwebhooks import Webhook

from service.storage.records import MessageRecord
from tests.support.installation import records_of

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """It holds its port from the start, and refuses connections until it is told to `open`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/hook"
        self.settings = {"webhook_url": self.url, "webhook_secret": SECRET}
        self.status, self.requests, self._is_open = 204, [], False
        self.answering = threading.Event()  # while it is clear, an answer drips without end
        self.answering.set()

    def open(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        self._is_open = True
        return self

    def messages(self, kind):
        """The data of each message of a type, by its id."""
        verified = {
            headers["webhook-id"]: Webhook(SECRET).verify(body, headers)
            for _, headers, body in [*self.requests]
        }
        return {key: each["data"] for key, each in verified.items() if each["type"] == kind}

    def handle_error(self, *_):
        """A sender may hang up."""

    def __exit__(self, *_):
        self.answering.set()
        if self._is_open:
            self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.path, dict(self.headers), body))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        while not self.server.answering.wait(0.05):
            self.send_header("Wait", "more")
            self.flush_headers()
        self.end_headers()

    def log_message(self, *_):
        pass


def waiting_messages(server, kind):
    """The data of the messages of a type that are not yet delivered, oldest first."""
    query = select(MessageRecord.data).filter_by(type=kind).order_by(MessageRecord.id)
    with records_of(server) as session:
        return session.scalars(query).all()
