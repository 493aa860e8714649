"""A relay may stop a job, but never read or change one."""

import itertools
import struct
import threading
from collections import Counter

import msgspec
import pytest
from websockets.sync.server import serve

from hushmine import limits
from hushmine.errors import HushmineError, LostError, ProtocolError
from hushmine.group import inbox, letters, transitions
from hushmine.group.member import Member
from hushmine.group.membership.codes import parse_code
from hushmine.net import roster as rosters
from hushmine.net import wire
from hushmine.net.lane import _COUNTERS, _HEADER_BYTES
from tests.group.middlemen import Meddler
from tests.group.sites import (
    CLUSTERS,
    COLUMNS,
    ITEMS,
    JOBS,
    PASSPHRASE,
    WILLING,
    Group,
    pooled,
    until,
)


@pytest.fixture(scope="module")
def meddled(relay, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meddled")
    with (
        Meddler(relay.port) as meddler,
        Group(folder, meddler.url, share=WILLING) as group,
    ):
        group.expected = {dataset: pooled(group.rehearsal(dataset)) for dataset in JOBS}
        group.serve_here(*group.sites[1:])
        group.meddler = meddler
        group.sites[0].run()
        yield group


@pytest.fixture
def meddler(relay):
    with Meddler(relay.port) as meddler:
        yield meddler


def on_frames(change):
    """Meddle with the frames from south to north, from the sixth on: the job is then under way."""
    numbers, kept = itertools.count(), []

    def meddle(message):
        is_frame = message.startswith(wire.PACKET) and len(message) > _HEADER_BYTES
        if not is_frame or wire.ROUTE.unpack_from(message)[2:] != (1, 0):
            return [message]
        kept.append(message)
        number = next(numbers) - 5
        return [message] if number < 0 else change(message, number, kept)

    return meddle


def flipped(message, place):
    changed = bytearray(message)
    changed[place] ^= 1
    return bytes(changed)


FATAL = {
    "alters a frame": (lambda m, n, kept: [flipped(m, -1)], "from south was altered"),
    "alters a counter": (lambda m, n, kept: [flipped(m, 28)], "from south was altered"),
    "shortens a frame": (lambda m, n, kept: [m[:-1]], "from south was altered"),
    "drops every frame": (lambda m, n, kept: [], "withheld messages from south"),
    "replays in place of frames": (lambda m, n, kept: kept[:3], "withheld messages from south"),
}
MENDED = {
    "drops some frames": lambda m, n, kept: [] if n in (0, 3) else [m],
    "replays frames": lambda m, n, kept: [m, kept[n], m],
    "swaps two frames": lambda m, n, kept: [[], [m, kept[-2]], [m]][min(n, 2)],
}


@pytest.mark.parametrize("deed", FATAL)
def test_tampering_ends_the_job_for_all_with_an_error(meddled, deed):
    change, cause = FATAL[deed]
    before = [len(site.member.results()) for site in meddled]
    meddled.meddler.meddle = on_frames(change)
    with pytest.raises(LostError, match=cause):
        meddled.sites[0].run(timeout=2)
    meddled.meddler.be_honest()
    for site in meddled:
        until(lambda site=site: not site.member.requests())
    assert [len(site.member.results()) for site in meddled] == before


@pytest.mark.parametrize("deed", MENDED)
def test_what_looks_like_a_cut_is_mended_and_gives_the_right_result(meddled, deed):
    meddled.meddler.meddle = on_frames(MENDED[deed])
    assert pooled(meddled.sites[0].run(timeout=4)) == meddled.expected["patients"]
    meddled.meddler.be_honest()


@pytest.mark.parametrize("withheld", [wire.PACKET, wire.Delivery(0, b"").encoded()[:15], b""])
def test_a_relay_that_withholds_for_ever_gives_an_error(meddler, tmp_path, withheld):
    with Group(tmp_path, meddler.url, share=WILLING) as group:
        group.serve_here(*group.sites[1:])
        meddler.meddle = lambda message: [] if message.startswith(withheld) else [message]
        with pytest.raises(LostError):
            group.sites[0].run(timeout=1)


def test_old_signs_of_life_do_not_keep_a_job_waiting(meddled):
    last = []

    def echo(message):
        if not message.startswith(wire.PACKET) or wire.ROUTE.unpack_from(message)[2:] != (2, 0):
            return [message]
        last.append(message)
        return last[:8][-1:]

    meddled.meddler.meddle = echo
    with pytest.raises(LostError, match="west"):
        meddled.sites[0].run(timeout=2)
    meddled.meddler.be_honest()


def test_nothing_that_the_relay_sees_or_stores_holds_a_name_or_a_result(meddled, relay):
    north = meddled.sites[0]
    clusters, rules = north.run(), north.run("prescriptions")
    assert pooled(rules) == meddled.expected["prescriptions"]
    north.member.deny(north.member.submit("patients", CLUSTERS), "a private reason")
    code = parse_code(north.member.invite("east"))
    state = north.member.store.read().state

    seen = b"".join([*meddled.meddler.record, *(one.read_bytes() for one in relay.data.iterdir())])
    assert b"north" in seen and len(meddled.meddler.record) > 100
    words = [*COLUMNS, *ITEMS, *JOBS, "kmeans", "min_cell", "a private reason"]
    figures = [clusters.found.sse, *clusters.found.centers[0]]
    hidden = [
        *(word.encode() for word in words),
        *(struct.pack(order, figure) for figure in figures for order in ("<d", ">d")),
        *(repr(figure).encode() for figure in figures),
        code.secret,
        state.key.key,
        state.membership.name_key,
    ]
    assert [secret for secret in hidden if secret in seen] == []


def test_a_jobs_messages_show_the_relay_only_their_size_class(meddled):
    def lengths(job):
        meddled.meddler.record.clear()
        request_id = north.member.submit("patients", job)
        for site in others:
            site.member.approve(request_id)
        until(lambda: north.tracked(request_id).stage == "done")
        frames, so_far = set(), Counter()
        for packet in {one: None for one in meddled.meddler.record if one.startswith(wire.PACKET)}:
            _, length, more, *_ = _COUNTERS.unpack_from(packet, wire.ROUTE.size)
            route = packet[: wire.ROUTE.size]
            so_far[route] += length
            if length and not more:
                frames.add(so_far.pop(route))
        return frames

    north, *others = meddled
    with north.member.server():
        jobs = (CLUSTERS, CLUSTERS.but(k=5), CLUSTERS.but(columns=COLUMNS[:2]))
        seen = set().union(*map(lengths, jobs))
    # The two short ones are the key exchange and the check of the group key.
    assert 2**12 in seen and seen <= {53, 96, *(2**power for power in range(12, 16))}


def showing(entries):
    def meddle(message):
        if message.startswith(wire.PACKET):
            return [message]
        said = msgspec.msgpack.decode(message, type=wire.FromRelay | wire.Challenge)
        return [wire.Welcome(entries).encoded() if isinstance(said, wire.Welcome) else message]

    return meddle


def test_a_rolled_back_or_forked_or_forged_roster_is_noticed(meddler, tmp_path):
    with Group(tmp_path, meddler.url) as group:
        north, south, west = (site.member for site in group)
        before = north.store.read().roster
        north.remove("west")
        meddler.meddle = showing(before.entries)
        assert "older roster" in north.overview().relay_error

        key = west.store.identity.signing_key
        revenge = rosters.departing(before, key, before.members[1].key, 0)
        meddler.meddle = showing((*before.entries, revenge))
        assert "contradicts" in north.overview().relay_error
        with pytest.raises(ProtocolError, match="contradicts"):
            north.invite("east")

        meddler.meddle = showing(
            (*before.entries, msgspec.structs.replace(revenge, signature=bytes(64)))
        )
        assert "signature is wrong" in south.overview().relay_error
        assert south.store.read().roster == before


def test_members_who_are_shown_different_rosters_compute_nothing(relay, meddler, tmp_path):
    with Group(tmp_path, relay.url, share=WILLING) as group:
        north, south, west = group
        before = west.member.store.read().roster
        group.admit("east").member.leave()
        for site in (north, south):
            site.trust()
            site.share(**WILLING)
        meddler.meddle = showing(before.entries)
        west.serve(HUSHMINE_RELAY=meddler.url)
        west.server.says("is online")
        group.serve_here(south)
        with pytest.raises(HushmineError, match=r"west refused.*another roster"):
            north.run()
        assert "start" not in [
            one.event for site in (north, south, west) for one in site.member.ledger()
        ]


def test_a_relay_that_sends_nonsense_gives_an_error(meddler, tmp_path):
    with Group(tmp_path, meddler.url, names=["north"]) as group:
        meddler.meddle = lambda message: [message[:-3]]
        assert "malformed" in group.sites[0].member.overview().relay_error


def test_a_letters_length_does_not_tell_an_approval_from_a_denial(group):
    north = group.sites[0]
    request = north.tracked(north.member.submit("patients", CLUSTERS)).request
    snapshot = north.member.store.read()

    def length(letter):
        return len(
            letters.seal(letter, snapshot.store.identity, snapshot.roster, snapshot.others[0])
        )

    denials = [
        letters.Ending(request.id, "denied the request", 3, "x" * n) for n in range(0, 2001, 50)
    ]
    assert len(set(map(length, [letters.Approval(request.id), *denials]))) == 1
    assert length(request) == length(denials[0])
    longest = msgspec.structs.replace(request, dataset="\U0001f600" * limits.MAX_NAME_LENGTH)
    for readers in (2, 3, 16, 99):
        sealed = bytes(
            length(msgspec.structs.replace(longest, job=bytes(letters.room_for_job(readers))))
        )
        post = wire.Post(2**62, dict.fromkeys(range(1000, 1000 + readers), sealed), standing=False)
        assert len(post.encoded()) <= limits.MAX_MESSAGE_BYTES


def test_a_letter_that_is_repeated_and_never_answered_does_not_pile_up_answers(group, monkeypatch):
    north, south, _ = group
    request = north.tracked(north.member.submit("patients", CLUSTERS)).request
    monkeypatch.setattr(transitions, "now", lambda: request.expires + 1)
    with south.member.store.change() as snapshot:
        sealed = letters.seal(request, north.member.store.identity, snapshot.roster, snapshot.me)
        for _ in range(3):
            inbox.read(snapshot, sealed)
    assert len(snapshot.state.outbox) == 1


def test_a_relay_cannot_send_a_member_to_another_address(relay, tmp_path):
    def redirect(socket, _request):
        response = socket.respond(307, "")
        response.headers["Location"] = relay.url
        return response

    with serve(lambda _: None, "127.0.0.1", 0, process_request=redirect) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        with pytest.raises(LostError, match="HTTP 307"):
            Member.create(PASSPHRASE, "clinics", "north", url, tmp_path)
