"""The relay process: whom it serves, its caps, and the ways to reach it."""

import contextlib
import http.client
import os
import re
import shutil
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path
from socket import socket as Socket

import msgspec
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from hushmine import limits
from hushmine.errors import LostError, RefusedError
from hushmine.group.client import RelayClient
from hushmine.group.member import Member
from hushmine.group.membership.codes import parse_code
from hushmine.group.relay_login import greeting
from hushmine.group.storage.identity import Identity
from hushmine.net import connection, liveness, wire
from hushmine.net import relay as server
from hushmine.net.relay_store import RelayStore
from tests.group.middlemen import Wire
from tests.group.sites import PASSPHRASE, WILLING, Group, Relay, until


def answer(socket):
    return msgspec.msgpack.decode(socket.recv(30), type=wire.FromRelay | wire.Challenge)


def answer_of_kind(socket, kind):
    while not isinstance(said := answer(socket), kind):
        pass
    return said


@contextlib.contextmanager
def logged_in(url, key, roster, nonce=None):
    with connect(url, max_size=None) as socket:
        challenge = answer(socket)
        socket.send(greeting(key, roster.group_id)(nonce or challenge.nonce).encoded())
        yield socket, answer(socket)


def as_member(url, site, **how):
    store = site.member.store
    return logged_in(url, store.identity.signing_key, store.read().roster, **how)


def test_health(relay):
    with urllib.request.urlopen(f"http://127.0.0.1:{relay.port}/health") as response:
        assert (response.status, response.read()) == (200, b"ok\n")


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file sizes")
def test_health_fails_while_the_relay_cannot_write(tmp_path):
    relay = Relay(tmp_path)

    def status():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", relay.port)) as client:
            client.request("HEAD", "/hushmine/health?from=monitor")
            return client.getresponse().status

    try:
        process, endless = psutil.Process(relay.process.pid), psutil.RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, (0, endless))
        assert status() == 503
        process.rlimit(psutil.RLIMIT_FSIZE, (endless, endless))
        until(lambda: status() == 200)
    finally:
        relay.kill()


def test_a_connection_is_alive_while_bytes_move_and_dropped_when_none_do(group, relay, monkeypatch):
    for module in (liveness, connection):
        monkeypatch.setattr(module, "PING_SECONDS", 0.4)
    north, south, _ = (site.member.store for site in group)
    with RelayClient(north) as client:
        client.call(lambda ticket: wire.Post(ticket, {1: bytes(300_000)}, standing=False))
    roster = south.read().roster
    with (
        Wire(relay.port) as link,
        connection.Connection(
            link.url, greeting(south.identity.signing_key, roster.group_id)
        ) as slow,
    ):
        link.rate = 100_000  # The letter takes longer than seven pings.
        seen = list(iter(lambda: type(slow.events.get(timeout=60)), wire.Presence))
        assert wire.Delivery in seen and LostError not in seen
        link.delay = 3600
        while not isinstance(event := slow.events.get(timeout=60), LostError):
            pass
        assert "was cut" in str(event)


def test_a_dead_proxy_is_named_without_its_password(group, monkeypatch):
    with Socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("https_proxy", f"http://user:secret@127.0.0.1:{port}")
        said = group.sites[0].member.overview().relay_error
    assert said.startswith(f"The proxy at 127.0.0.1:{port} cannot be reached")
    assert "secret" not in said


def test_only_members_with_a_fresh_signature_are_served(group, relay):
    north = group.sites[0]
    roster = north.member.store.read().roster
    with logged_in(relay.url, Identity(bytes(32)).signing_key, roster) as (_, said):
        assert isinstance(said, wire.Refusal)
    with as_member(relay.url, north, nonce=bytes(32)) as (_, said):
        assert "signature" in said.cause
    with as_member(relay.url, north) as (_, said):
        assert said.roster == roster.entries
    with pytest.raises(InvalidStatus):
        connect(relay.url, origin="http://127.0.0.1").close()


def test_an_invitee_can_only_join(group, relay):
    north = group.sites[0].member
    key = parse_code(north.invite("east")).signing_key
    with logged_in(relay.url, key, north.store.read().roster) as (socket, _):
        socket.send(wire.Post(1, {0: b"x"}, standing=False).encoded())
        assert "joining only" in answer(socket).cause


@pytest.mark.parametrize(
    "message",
    [wire.ROUTE.pack(wire.PACKET, bytes(8), 1, 2), wire.PACKET, b"\xc1", "text", b"\x91" * 100_000],
    ids=["another's number", "short", "no msgpack", "text", "deep"],
)
def test_a_bad_message_ends_only_its_own_connection(group, relay, message):
    with as_member(relay.url, group.sites[0]) as (socket, _):
        socket.send(message)
        assert answer_of_kind(socket, wire.Refusal).ticket is None
    assert group.sites[0].member.overview().relay_error is None
    assert "Traceback" not in relay.process.output


def test_the_size_of_a_message_is_capped(group, relay):
    with as_member(relay.url, group.sites[0]) as (socket, _), pytest.raises(ConnectionClosed):
        socket.send(wire.Post(1, {1: bytes(limits.MAX_MESSAGE_BYTES)}, standing=False).encoded())
        answer_of_kind(socket, wire.Done)


def test_the_queue_for_a_member_that_does_not_read_is_capped(group, relay):
    north, south, _ = group
    packet = wire.ROUTE.pack(wire.PACKET, bytes(8), 0, 1) + bytes(2**20)
    count, barrier = 2 * limits.MAX_QUEUED_BYTES // 2**20, wire.Post(1, {}, standing=False)
    with as_member(relay.url, north) as (sender, _), as_member(relay.url, south) as (idler, _):
        idler.send(wire.Attach(bytes(8)).encoded())
        idler.send(barrier.encoded())
        answer_of_kind(idler, wire.Done)
        for _ in range(count):
            sender.send(packet)
        sender.send(barrier.encoded())
        answer_of_kind(sender, wire.Done)  # The sender was never held up.
        arrived = 0
        with contextlib.suppress(TimeoutError):
            while True:
                arrived += idler.recv(5 if arrived < count // 2 else 0.5) == packet
    assert count // 2 <= arrived < count * 3 // 4


def test_a_sender_that_floods_a_mailbox_loses_only_its_own_oldest_letters(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_LETTERS", 3)
    monkeypatch.setattr(limits, "MAX_WAITING_BYTES", 100)
    with contextlib.closing(RelayStore(tmp_path)) as store:
        store.post(b"g", 2, {0: b"from another"}, standing=False)
        for letter in (b"old offer", b"offer"):
            store.post(b"g", 1, {0: letter}, standing=True)
        for number in range(9):
            store.post(b"g", 1, {0: b"%d" % number}, standing=False)
        waiting = [one.letter for one in store.waiting(b"g", 0)]
        assert waiting == [b"from another", b"offer", b"6", b"7", b"8"]
        store.post(b"g", 1, {0: bytes(100)}, standing=False)
        assert len(list(store.waiting(b"g", 0))) == 3


def test_rates_allow_a_burst_and_then_a_steady_pace(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr(server, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    rate = server._Rate(8)
    assert sum(not rate.delay() for _ in range(1000)) == 81
    clock[0] += 2
    assert sum(not rate.delay() for _ in range(1000)) == 16


def test_groups_and_connections_are_capped_and_a_folder_serves_one_relay(tmp_path, cli):
    relay = Relay(tmp_path, "--max-groups", 1)
    with contextlib.ExitStack() as stack:
        stack.callback(relay.kill)
        (north,) = stack.enter_context(Group(tmp_path, relay.url, names=["north"]))
        with pytest.raises(RefusedError, match="as many groups"):
            Member.create(PASSPHRASE, "second", "south", relay.url, tmp_path / "south")
        for _ in range(limits.MAX_CONNECTIONS_PER_MEMBER):
            stack.enter_context(as_member(relay.url, north))
        for _ in range(30):  # The hang-up that follows a refusal must never hide its cause.
            assert "too many connections" in north.member.overview().relay_error
        second = north.spawn("relay", "--port", 0, "--data", relay.data)
        stack.callback(second.kill)
        assert second.popen.wait(60) == 2 and "another relay" in second.output


def test_a_job_runs_through_an_http_proxy(willing, relay, monkeypatch):
    with Wire(relay.port, as_http_proxy=True) as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.port}")
        willing.serve_here(*willing.sites[1:])
        assert willing.sites[0].run().found.rows == 360
        assert proxy.connects == [[b"CONNECT", b"127.0.0.1:%d" % relay.port]] * 3


def certificates_by_the_manual(folder, change=lambda recipe: recipe):
    manual = (Path(__file__).parents[2] / "docs" / "relay.md").read_text()
    recipe = re.search(r"```sh\n(openssl .*?)```", manual, re.DOTALL)[1]
    recipe = change(recipe.replace("DNS:relay.example.org", "IP:127.0.0.1"))
    subprocess.run(["sh", "-ec", recipe], cwd=folder, check=True, capture_output=True)
    return "--tls-cert", folder / "relay.pem", "--tls-key", folder / "relay.key"


@pytest.fixture
def strict_tls(monkeypatch):
    """What Python does by itself from 3.13 on."""
    if not shutil.which("openssl") and not os.environ.get("CI"):
        pytest.skip("needs openssl")
    create = ssl.create_default_context

    def strict(*arguments, **settings):
        context = create(*arguments, **settings)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def test_a_job_runs_over_tls_and_the_certificate_is_checked(tmp_path, monkeypatch, strict_tls):
    relay = Relay(tmp_path, *certificates_by_the_manual(tmp_path))
    try:
        assert relay.url.startswith("wss://")
        with pytest.raises(LostError, match=r"certificate was refused.*set SSL_CERT_FILE"):
            Member.create(PASSPHRASE, "clinics", "north", relay.url, tmp_path / "north")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with Group(tmp_path, relay.url, share=WILLING) as group:
            group.serve_here(*group.sites[1:])
            assert group.sites[0].run().found.rows == 360
    finally:
        relay.kill()


def test_an_authority_without_key_usage_is_explained(tmp_path, monkeypatch, strict_tls):
    def plain(recipe):
        return recipe.replace('-addext "keyUsage=critical,keyCertSign,cRLSign"', "")

    relay = Relay(tmp_path, *certificates_by_the_manual(tmp_path, plain))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    try:
        with pytest.raises(LostError, match=r"Python 3\.13 and later ask for extensions"):
            Member.create(PASSPHRASE, "clinics", "north", relay.url, tmp_path / "north")
    finally:
        relay.kill()
