"""A messaging service on loopback, as strict as Discord about length."""

import base64
import http.server
import json
import threading
import time
from contextlib import contextmanager

SECRET = "s3cr3t-t0ken"
_MOST_LETTERS = 2000


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        inbox, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        pictures = [base64.b64decode(each["base64"]) for each in body.get("attachments", ())]
        inbox.answering.wait()
        status, too_long = inbox.status, len(body["title"] + body["message"]) > _MOST_LETTERS
        is_bad = "bad" in (self.path[1:], body.get("topic"))
        if too_long or is_bad or (pictures and not inbox.takes_pictures):
            status, inbox.refused = 400, inbox.refused + 1
        if status == 200:
            inbox.texts.append(body["message"])
            inbox.pictures += pictures
        self._answer(status)

    def do_GET(self):
        self.server.pings.append(time.monotonic())
        self._answer(200)

    def _answer(self, status):
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Inbox(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.texts, self.pictures, self.pings = [], [], []
        self.status, self.refused, self.takes_pictures = 200, 0, True
        self.answering = threading.Event()
        self.answering.set()
        self.address = f"json://user:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"

    @property
    def messages(self):
        """One body can hold several."""
        return [message for text in self.texts for message in text.split("\n\n")]

    def has(self, words):
        return any(words in text for text in self.texts)


@contextmanager
def serving():
    with Inbox() as inbox:
        threading.Thread(target=inbox.serve_forever, args=(0.02,)).start()
        try:
            yield inbox
        finally:
            inbox.answering.set()
            inbox.shutdown()
