import re
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hushmine import limits
from hushmine.console import app
from hushmine.group.storage import identity
from tests.console.consoles import IDLE_SECONDS, Client
from tests.group.sites import PASSPHRASE, until

POLL = {app.POLL_HEADER: "1"}
INSIDE = [(line.split()[0], line.split()[1][1:]) for line in app._INSIDE]


@pytest.fixture
def north(group):
    return group.sites[0]


@pytest.fixture
def console(console_at, north):
    return console_at(north.home)


@pytest.fixture
def client(console):
    return Client(console.url).log_in()


def is_sent_to_log_in(answer):
    return (answer.status, answer.headers["Location"], answer.text) == (303, "/?ended=1", "")


def test_it_listens_on_loopback_only(client):
    listeners = [one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"]
    assert [ip for ip, port in listeners if port == client.port] == ["127.0.0.1"]


def test_only_its_own_host_names_are_served(client):
    port = client.port
    assert client.get("", {"Host": f"localhost:{port}"}).status == 200
    for host in (f"rebound.example:{port}", f"localhost.example:{port}", "127.0.0.1", ""):
        for page in ("", "/", "/assets/console.js"):
            assert client.get(page, {"Host": host}).status == 403


def test_a_form_from_another_origin_does_nothing(client, north):
    own, fields = f"http://127.0.0.1:{client.port}", client.get("unshare?dataset=patients").hidden
    for origin in (
        "http://other.example",
        "null",
        f"http://127.0.0.1:{client.port + 1}",
        own + "0",
    ):
        assert client.post("unshare", {"Origin": origin}, **fields).status == 403
    assert north.member.store.read().state.share("patients")
    assert client.post("unshare", {"Origin": own}, **fields).status == 200
    assert not north.member.store.read().state.share("patients")


def test_every_form_needs_its_own_logins_token(console, client, north):
    other = Client(console.url).log_in()
    before = north.member.ledger()
    for page in (page for method, page in INSIDE if method == "POST"):
        for token in ("", "é", other.csrf):
            answer = client.post(page, csrf=token, dataset="patients", name="west")
            assert (answer.status, "out of date" in answer.text) == (403, True), page
    for page in ("/login", "/setup"):
        foreign = {"Origin": "http://other.example"}
        assert Client(console.url).post(page, foreign, passphrase=PASSPHRASE).status == 403
    assert north.member.ledger() == before


def test_every_page_needs_the_path_and_its_cookie(console, client):
    other = Client(console.url).log_in()
    for method, page in INSIDE:
        body = f"csrf={client.csrf}"
        for cookie in ("", "hushmine=", "hushmine=\xe9", other.cookie):
            assert is_sent_to_log_in(client.send(method, page, body, {"Cookie": cookie})), page
        assert is_sent_to_log_in(client.send(method, f"/{'0' * 32}/{page}", body)), page


def test_nothing_of_the_member_shows_before_login(console, client, north):
    stranger = Client(console.url)
    answers = [stranger.get(page) for page in ("", "setup", "nowhere")]
    answers.append(stranger.post("login", passphrase="wrong"))
    assert [answer.status for answer in answers] == [200, 200, 404, 403]
    for answer in answers:
        assert not re.search(
            f"north|clinics|{re.escape(str(north.home))}|{client.base}", answer.text
        )


def test_the_cookie_is_confined_to_a_secret_path(client):
    assert re.fullmatch("/[0-9a-f]{32}/", client.base)
    attributes = set(client.welcome.headers["Set-Cookie"].split("; ")[1:])
    assert attributes == {"HttpOnly", f"Path={client.base}", "SameSite=strict"}


def test_every_response_carries_the_headers(client):
    answers = [client.get(page) for page in ("", "/", "/nowhere", "/assets/report.js", "result")]
    for answer in [*answers, client.welcome, client.get("", {"Host": "other.example"})]:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["Cache-Control"] == "no-store"
        assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_a_large_body_is_refused(client):
    declared = {"Content-Length": str(limits.MAX_FORM_BYTES + 1)}
    for page in ("/login", "preview"):
        assert client.send("POST", page, headers=declared).status == 413
        undeclared = iter([b"x" * limits.MAX_FORM_BYTES, b"x"])
        assert client.send("POST", page, undeclared).status == 413


def test_each_wrong_passphrase_costs_more(console, monkeypatch):
    delays, stranger = [], Client(console.url)
    monkeypatch.setattr(console.service._closed, "wait", delays.append)
    for page in ("/login", "/setup") * 3:
        answer = stranger.post(page, passphrase="wrong")
        assert (answer.status, answer.headers["Set-Cookie"]) == (403, None)
    Client(console.url).log_in()
    stranger.post("/login", passphrase="wrong")
    assert delays == [1, 2, 4, 8, 16, 16, 1]


def test_attempts_during_a_delay_are_not_looked_at(console, monkeypatch):
    delaying, over, stranger = threading.Event(), threading.Event(), Client(console.url)
    monkeypatch.setattr(console.service._closed, "wait", lambda _: (delaying.set(), over.wait(60)))
    with ThreadPoolExecutor(8) as pool:
        first = pool.submit(stranger.post, "/login", passphrase="wrong")
        assert delaying.wait(60)
        others = [
            pool.submit(stranger.post, page, passphrase=guess)
            for page in ("/login", "/setup")
            for guess in ("also wrong", PASSPHRASE) * 3
        ]
        statuses = {other.result().status for other in others}
        over.set()
    assert (statuses, first.result().status) == ({429}, 403)


def test_use_keeps_a_login_and_polling_does_not(console, client):
    for _ in range(3):
        console.skipped_seconds += 0.6 * IDLE_SECONDS
        assert client.get("requests").status == 200
    console.skipped_seconds += 0.6 * IDLE_SECONDS
    assert client.get("requests", POLL).status == 200
    console.skipped_seconds += 0.6 * IDLE_SECONDS
    assert client.get("requests", POLL).status == 401
    assert is_sent_to_log_in(client.get("requests"))


def test_the_member_is_online_from_the_first_login_until_the_console_stops(console, group):
    def is_online():
        return group.sites[1].member.overview().members[0].online

    assert not is_online()
    client = Client(console.url).log_in()
    until(is_online)
    client.post("logout")
    assert is_sent_to_log_in(client.get(""))
    assert is_online()
    console.close()
    until(lambda: not is_online())


def test_the_least_used_login_makes_room(console, client):
    others = [Client(console.url).log_in() for _ in range(limits.MAX_LOGINS)]
    assert is_sent_to_log_in(client.get("status"))
    assert others[0].get("status").status == 200


def test_a_new_member_needs_the_code_from_the_terminal(console_at, relay, tmp_path, monkeypatch):
    console, delays = console_at(tmp_path / "new"), []
    monkeypatch.setattr(console.service._closed, "wait", delays.append)
    stranger = Client(console.url)
    fields = {"how": "create", "group": "g", "name": "n", "relay": relay.url}
    fields |= {"passphrase": "mine", "passphrase_again": "mine"}
    assert console.service.setup_code not in stranger.get("").text
    assert [stranger.post("setup", setup_code=c, **fields).status for c in ("", "0")] == [403, 403]
    assert stranger.post("login", passphrase="").status == 400
    assert delays == [1, 2] and not identity.exists(tmp_path / "new")
    stranger.post("setup", setup_code=console.service.setup_code, **fields)
    assert identity.exists(tmp_path / "new")
