"""Fuzz what comes from other machines: python -m fuzz.group TARGET -max_total_time=120

TARGET is relay, packets, letters, invitations or rosters. Where a signature would stop the fuzzer
at the door, the harness signs the input, as a dishonest member could. The only errors allowed are
hushmine's own.
"""

import base64
import hashlib
import hmac
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import msgspec

if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["hushmine"]):
        import hushmine.group.member
        import hushmine.net.relay  # noqa: F401

from hushmine.errors import HushmineError, InputError
from hushmine.group import inbox, letters, recaps, transitions
from hushmine.group.consent.shares import Rule, Share
from hushmine.group.membership import codes
from hushmine.group.relay_login import greeting
from hushmine.group.running import status
from hushmine.group.storage.identity import Identity
from hushmine.group.storage.state import Membership, State, Unsigned
from hushmine.group.storage.store import Snapshot, now
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.net import lane, wire
from hushmine.net import roster as rosters
from hushmine.net.relay_store import RelayStore
from hushmine.net.signatures import Signed, parse, public_bytes, sign
from hushmine.net.switchboard import Switchboard

NORTH, SOUTH, WEST, EAST = (Identity(bytes([number]) * 32) for number in range(4))
_ROUTE = wire.ROUTE.pack(wire.PACKET, bytes(8), 1, 0)
_JOBS = [
    ClusterJob(columns=("a", "b"), k=2, init=((0.0, 1.0), (2.0, 3.0))),
    ClusterJob(columns=("a", "b"), k=4, k_from=2, algorithm="bisecting", distance="geo"),
    ItemsetJob(
        min_support=Ratio.parse("1%", "s"), min_confidence=Ratio.parse("0.5", "c"), if_items=("x",)
    ),
]


def _joining(roster, who, name):
    key = Identity(who.key).signing_key
    invitation = rosters.Invitation(name, public_bytes(key), NORTH.key, roster.head, now() + 999)
    voucher = rosters.inviting(NORTH.signing_key, invitation)
    return voucher, rosters.joining(roster, who.signing_key, who.person(name), voucher, key, 1)


ROSTER = rosters.Roster().extended(
    [rosters.founding(NORTH.signing_key, NORTH.person("north"), "g", 0)]
)
for _who, _name in ((SOUTH, "south"), (WEST, "west")):
    ROSTER = ROSTER.extended([_joining(ROSTER, _who, _name)[1]])
VOUCHER, JOINING = _joining(ROSTER, EAST, "east")
DEPARTURE = rosters.departing(ROSTER, NORTH.signing_key, WEST.key, 2)
HELLO = greeting(NORTH.signing_key, ROSTER.group_id, ROSTER.entries)(bytes(32))


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def _request(job):
    return letters.Request(
        nonce=bytes(32),
        requester=SOUTH.key,
        roster_head=ROSTER.head,
        dataset="d",
        job=job,
        made=1,
        expires=now() + 86_400,
        submitted=True,
        timeout=5.0,
        protocol=letters.PROTOCOL,
    )


REQUEST = _request(msgspec.json.encode(_JOBS[0]))


_SIGNED_ID = "ab" * 8
_RECAP = letters.Recap(
    made=2,
    requests={REQUEST.id: (1, "running"), "cd" * 8: (0, "approved")},
    unsigned=[_SIGNED_ID],
    checkpoint=letters.Checkpoint(3, b"sealed"),
    serials_held={0: 4},
)


@cache
def _relay_store():
    return RelayStore(Path(_scratch().name))


def relay(data):
    """A message to the relay before and after logging in, and the same bytes from the relay."""
    store = _relay_store()
    with store._db:
        store._db.execute("DELETE FROM entries")
    switchboard = Switchboard(store, max_groups=5)
    caller, _ = switchboard.admit(HELLO, bytes(32), lambda _: None)
    attempts = [
        lambda: switchboard.route(caller, data),
        lambda: switchboard.handle(caller, parse(data, wire.ToRelay, "it")),
        lambda: list(
            switchboard.admit(parse(data, wire.Hello, "it"), bytes(32), lambda _: None)[1]
        ),
        lambda: parse(data, wire.FromRelay | wire.Challenge, "it"),
    ]
    for attempt in attempts:
        with suppress(HushmineError):
            attempt()


def packets(data):
    """A run of packets, each under the right key. What is unread must stay within the window."""
    end = lane.Lane(wire.ROUTE.pack(wire.PACKET, bytes(8), 0, 1), bytes(32), window=1500)
    for _ in range(6):
        end.queue(b"frame")
    with suppress(lane.Forged):
        for start in range(0, len(data) - 9, 10):
            *counters, takes = data[start : start + 10]
            header = _ROUTE + lane._COUNTERS.pack(*counters)
            tag = hmac.digest(bytes(32), header, "sha256")[:16]
            end.accept(header + tag + bytes(counters[1]))
            assert len(end._inbox) <= 3
            assert len(list(iter(end.next_packet, None))) <= 7
            if takes % 2:
                end.take()
    with suppress(lane.Forged):
        end.accept(data)


def letters_(data):
    """A letter from a member, and the same bytes as the job in a request."""
    share = Share(
        name="d",
        source=b"",
        label="d.csv",
        options=b"{}",
        kind="table",
        other_kind=True,
        columns=("a", "b"),
        rows=9,
        reading=[],
        fingerprints={"table": b"t", "baskets": b"b"},
        min_cell=5,
        rule=Rule("table", ROSTER.head, None),
    )
    membership = Membership(ROSTER.group_id, "ws://127.0.0.1", bytes(32))
    state = State(membership=membership, confirmed=ROSTER.head, shares={"d": share})
    state.unsigned[_SIGNED_ID] = Unsigned(bytes(32), [one.key for one in ROSTER.members], 2**34)
    snapshot = Snapshot(
        SimpleNamespace(identity=NORTH, folder=Path(_scratch().name)), state, ROSTER
    )
    inbox.read(snapshot, data)
    for letter in (REQUEST, msgspec.Raw(data), _request(data)):
        inbox.read(snapshot, letters.seal(letter, SOUTH, ROSTER, ROSTER.members[0]))
        transitions.review(snapshot)
    for tracked in state.requests.values():
        status.describe(snapshot, tracked)
        assert tracked.stage != "running"
    # Only this member can make its checkpoint, and only all members a result's signatures.
    assert state.checkpoint_serial == 0
    assert not any(b'"event":"result"' in line for line in snapshot.new_lines)
    recaps.with_recap(snapshot, state.offers[NORTH.key])
    # What cannot be read back would lock the member out of its own state.
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=State) == state


def invitations(data):
    """As typed text, and as the content of a code with the right checksum."""
    digits = base64.b32encode(data + hashlib.sha256(data).digest()[:3]).decode()
    for text in (data.decode(errors="surrogateescape"), f"hushmine1-{digits.rstrip('=')}"):
        with suppress(InputError):
            code = codes.parse_code(text)
            assert codes.parse_code(code.text()) == code
    with suppress(HushmineError):
        ROSTER.check_invitation(Signed(data, sign(NORTH.signing_key, "invitation", data)))


def rosters_(data):
    """An entry, signed by a member and by a newcomer. A newcomer needs its invitation."""
    for signer in (NORTH, EAST):
        entry = Signed(data, sign(signer.signing_key, "roster entry", data))
        with suppress(HushmineError):
            rosters.Roster().extended([entry])
        with suppress(HushmineError):
            after = ROSTER.extended([entry])
            assert set(after.names) <= {"north", "south", "west", "east"}
            assert signer is NORTH or after.names == [*ROSTER.names, "east"]


def _packed(*values):
    return [msgspec.msgpack.encode(value) for value in values]


TARGETS = {
    "relay": (
        relay,
        [
            _ROUTE + b"frame",
            *_packed(
                HELLO,
                wire.Append(1, JOINING),
                wire.Append(1, DEPARTURE),
                wire.Invite(2, wire.Pass(VOUCHER, b"parcel")),
                wire.Post(3, {1: b"letter", 2: b"letter"}, standing=True),
                wire.ListInvitations(4),
                wire.Withdraw(5, [bytes(32)]),
                wire.Done(4, (VOUCHER,)),
                wire.Collected([1, 2]),
                wire.Attach(bytes(8)),
                wire.Welcome(ROSTER.entries, wire.Pass(VOUCHER, b"")),
                wire.Presence(frozenset({0, 2})),
                wire.Refusal(None, 3, "no"),
            ),
        ],
    ),
    "packets": (packets, [bytes([1, 4, 1, 1, 2, 0, 0, 1, 0, 1, 2, 4, 0, 2, 2, 0, 0, 2, 0, 0])]),
    "letters": (
        letters_,
        [
            *map(msgspec.json.encode, _JOBS),
            *_packed(
                _request(msgspec.json.encode(_JOBS[2])),
                letters.Approval(REQUEST.id, letters.PROTOCOL),
                letters.Call(REQUEST.id),
                letters.Ending(REQUEST.id, "stopped the job", 4, "why"),
                letters.Signatures(_SIGNED_ID, [bytes(64)] * 3),
                letters.Offer(1, ROSTER.head, (), letters.PROTOCOL, _RECAP),
                letters.Checkpoint(9, bytes(40)),
                letters.KeyMeeting(REQUEST.id, ROSTER.head, 5),
                letters.Offer(1, ROSTER.head, (letters.Offered("d", "table", 5, bytes(32)),)),
            ),
        ],
    ),
    "invitations": (
        invitations,
        [
            VOUCHER.body,
            *_packed(_CODE := codes.Code("ws://127.0.0.1", ROSTER.group_id, bytes(16), bytes(16))),
            _CODE.text().encode(),
        ],
    ),
    "rosters": (rosters_, [ROSTER.entries[0].body, JOINING.body, DEPARTURE.body]),
}
"""Each target's check, and sound inputs to start from."""

if __name__ == "__main__":
    check, seeds = TARGETS[sys.argv.pop(1)]
    corpus = Path(_scratch().name, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, "-rss_limit_mb=1000", "-timeout=10", str(corpus)], check)
    atheris.Fuzz()
