"""A real console on a free loopback port, and a plain HTTP client for it."""

import html
import re
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlencode, urlsplit

from hushmine.console.logins import Logins
from hushmine.console.service import MemberService
from hushmine.console.web import listening
from tests.group.sites import PASSPHRASE

IDLE_SECONDS = 900


class Console(ExitStack):
    def __init__(self, home, port):
        super().__init__()
        self.news, self.skipped_seconds = [], 0
        self.service = MemberService(home, self.news.append)
        logins = Logins(IDLE_SECONDS, lambda: time.time() + self.skipped_seconds)
        self.url = self.enter_context(listening(self.service, logins, port))

    def log_in(self, page):
        page.goto(self.url)
        page.get_by_label("Passphrase").fill(PASSPHRASE)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Log out").wait_for()
        page.wait_for_load_state()


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def hidden(self):
        """The hidden fields, as the page's last form that has each would send them."""
        fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.text)
        return {name: html.unescape(value) for name, value in fields}


class Client:
    def __init__(self, url):
        self.port, self.base, self.cookie = urlsplit(url).port, "/", ""
        self.csrf = ""

    def send(self, method, page, body=None, headers=()):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            path = page if page.startswith("/") else self.base + page
            connection.request(method, path, body, {"Cookie": self.cookie} | dict(headers))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, page, headers=()):
        return self.send("GET", page, headers=headers)

    def post(self, page, headers=(), **fields):
        """The page that the form leads to."""
        body = urlencode({"csrf": self.csrf} | fields, doseq=True)
        answer = self.send("POST", page, body, headers)
        return self.get(answer.headers["Location"]) if answer.status == 303 else answer

    def log_in(self):
        self.welcome = self.send("POST", "/login", urlencode({"passphrase": PASSPHRASE}))
        self.base = self.welcome.headers["Location"]
        self.cookie = self.welcome.headers["Set-Cookie"].split(";")[0]
        self.csrf = self.get("status").hidden["csrf"]
        return self
