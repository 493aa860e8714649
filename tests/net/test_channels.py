"""The Wire promise: whoever carries the frames can stop a job, but never read or change one."""

import tracemalloc
from functools import partial

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError
from hushmine.net.channels import _LAST, _MORE, _PIECE_BYTES, _STOP
from tests.net.seats import NORTH, SOUTH, WEST, connected

MESSAGES = [b"first one", b"the other", b"the third"]
both_ways_to_receive = pytest.mark.parametrize("receive", ["receive", "receive_up_to"])


class Scene:
    """North writes to south, and the test decides what arrives."""

    def __init__(self, *messages):
        (self.north, self.from_north), (self.south, self.at_south), (self.west, self.at_west) = (
            connected()
        )
        for message in messages:
            self.north.send(SOUTH, message)

    @property
    def frames(self):
        return self.from_north.sent_to(SOUTH)

    def deliver(self, frames, size, receive="receive"):
        self.at_south.inbox += frames
        return bytes(getattr(self.south, receive)(NORTH, size))


@both_ways_to_receive
@pytest.mark.parametrize("size", [0, 1, _PIECE_BYTES, _PIECE_BYTES + 1, 2 * _PIECE_BYTES])
def test_a_message_arrives_whole_in_frames_of_bounded_size(size, receive):
    message = (bytes(range(251)) * (size // 251 + 1))[:size]
    scene = Scene(message)
    assert max(map(len, scene.frames)) <= limits.MAX_FRAME_BYTES
    assert scene.deliver(scene.frames, size, receive) == message


def test_equal_messages_look_unrelated_on_the_wire():
    scene = Scene(bytes(64), bytes(64))
    scene.north.send(WEST, bytes(64))
    scene.south.send(NORTH, bytes(64))
    frames = [frame for _, frame in scene.from_north.sent + scene.at_south.sent]
    blocks = [frame[at : at + 16] for frame in frames for at in range(1, 65, 16)]
    assert len({*blocks, bytes(16)}) == 17


@both_ways_to_receive
def test_every_altered_truncated_or_extended_frame_is_an_error(receive):
    changes = [lambda frame: frame + b"\0"]
    for at in range(len(Scene(MESSAGES[0]).frames[0])):
        changes.append(lambda frame, at=at: frame[:at])
        for bit in (1, 2):
            changes.append(lambda f, at=at, bit=bit: f[:at] + bytes([f[at] ^ bit]) + f[at + 1 :])
    for change in changes:
        scene = Scene(MESSAGES[0])
        with pytest.raises(ProtocolError, match="from north was altered"):
            scene.deliver([change(scene.frames[0])], 9, receive)


@pytest.mark.parametrize(
    ("good", "bad"), [([0], 0), ([], 1), ([0], 2), ([0, 1], 0)], ids=lambda order: str(order)
)
def test_a_repeated_dropped_or_reordered_frame_is_an_error(good, bad):
    scene = Scene(*MESSAGES)
    for number in good:
        assert scene.deliver([scene.frames[number]], 9) == MESSAGES[number]
    with pytest.raises(ProtocolError, match="repeated or reordered"):
        scene.deliver([scene.frames[bad]], 9)


@both_ways_to_receive
def test_a_long_message_cannot_be_cut_short_or_shuffled(receive):
    size = 2 * _PIECE_BYTES + 1
    for change in (lambda a, b, c: [_LAST + a[1:]], lambda a, b, c: [b, a, c], lambda *f: f[::2]):
        scene = Scene(bytes(size))
        with pytest.raises(ProtocolError, match="altered"):
            scene.deliver(change(*scene.frames), size, receive)


@pytest.mark.parametrize("origin", ["reflected", "for west", "from west", "an earlier job"])
def test_a_frame_from_another_channel_is_an_error(origin):
    scene = Scene()
    scene.south.send(NORTH, b"sum")
    scene.north.send(WEST, b"sum")
    scene.west.send(SOUTH, b"sum")
    frames = {
        "reflected": scene.at_south.sent_to(NORTH),
        "for west": scene.from_north.sent_to(WEST),
        "from west": scene.at_west.sent_to(SOUTH),
        "an earlier job": Scene(b"sum").frames,
    }
    with pytest.raises(ProtocolError, match="altered"):
        scene.deliver(frames[origin], 3)


@pytest.mark.parametrize(
    ("size", "expected", "receive"),
    [(8, 9, "receive"), (10, 9, "receive"), (1, 0, "receive"), (10, 9, "receive_up_to")],
)
def test_a_message_of_another_length_is_an_error(size, expected, receive):
    scene = Scene(bytes(size))
    with pytest.raises(ProtocolError, match="north sent a message"):
        scene.deliver(scene.frames, expected, receive)


@pytest.mark.parametrize("kind", [InputError, RefusedError, LostError])
def test_a_stop_carries_only_the_public_reason_and_is_passed_on(kind):
    scene = Scene()
    scene.north.stop(kind("only 3 rows in patients.csv", public="it has too few rows"))
    with pytest.raises(kind) as heard:
        scene.deliver(scene.frames, 8)
    scene.south.stop(heard.value)
    scene.at_west.inbox = scene.at_south.sent_to(WEST)
    with pytest.raises(kind) as passed_on:
        scene.west.receive(SOUTH, 8)
    assert str(heard.value) == str(passed_on.value) == "north stopped the job: it has too few rows."


@pytest.mark.parametrize("kind", [InputError, ValueError, KeyboardInterrupt])
def test_a_local_message_shows_neither_in_a_stop_nor_in_its_length(kind):
    def stop_for(message):
        scene = Scene()
        scene.north.stop(kind(message))
        with pytest.raises(HushmineError) as heard:
            scene.deliver(scene.frames, 8)
        return str(heard.value), len(scene.frames[0])

    assert stop_for("3 rows") == stop_for("the value 41.5 in row 12,345")


@given(st.text(st.characters(), min_size=1))
@example("a name that is not UTF-8: \udce9")
@example("\x1b[2J" * 2000)
def test_any_public_reason_arrives_as_printable_text(reason):
    scene = Scene()
    scene.north.stop(RefusedError("local", public=reason))
    with pytest.raises(RefusedError, match="north stopped the job") as heard:
        scene.deliver(scene.frames, 8)
    assert str(heard.value).isprintable()


@both_ways_to_receive
@given(junk=st.binary(max_size=100))
def test_arbitrary_bytes_from_the_network_are_an_error(receive, junk):
    with pytest.raises(ProtocolError):
        Scene().deliver([junk], 16, receive)


stop_bodies = st.tuples(
    st.integers(-2, 4) | st.just(2**64 - 1), st.integers(1, 5), st.text() | st.binary()
).map(msgspec.msgpack.encode)


@both_ways_to_receive
@given(kind=st.sampled_from([_LAST, _MORE, _STOP, b"\3"]), body=st.binary() | stop_bodies)
@example(kind=_STOP, body=b"\x93\x00\x03\xa4\x1b[2J")
@example(kind=_STOP, body=b"\x93\x03\x03\xa1a")  # No such seat.
@example(kind=_STOP, body=b"\x93\x00\x03\xa1\xff")  # Not UTF-8.
@example(kind=_STOP, body=b"\x93\x00\x03\xdb\xff\xff\xff\xff")  # Claims 4 GB of text.
@example(kind=_STOP, body=b"\xdd\xff\xff\xff\xff\x00\x03\xa1a")  # Claims 2^32 elements.
@example(kind=_STOP, body=b"\x94\x00\x03\xa1a" + b"\x91" * 100_000)  # Nested without end.
@example(kind=_MORE, body=b"")  # Could go on for ever.
def test_arbitrary_sealed_bytes_from_a_member_give_a_message_or_an_error(receive, kind, body):
    scene = Scene()
    scene.north._send_frame(SOUTH, kind, body)
    outcome, peak = measured(lambda: scene.deliver(scene.frames, 4, receive))
    assert peak < limits.MAX_FRAME_BYTES
    if kind == _LAST and (len(body) == 4 or (len(body) < 4 and receive == "receive_up_to")):
        assert outcome == body
    else:
        assert isinstance(outcome, HushmineError)
        assert str(outcome).isprintable()


@both_ways_to_receive
def test_a_flood_is_refused_before_it_is_stored(receive):
    flood = 12 * limits.MAX_FRAME_BYTES
    for scene, frames in [
        (sealed := Scene(bytes(flood)), sealed.frames),
        (Scene(), [bytes(flood)]),
    ]:
        outcome, peak = measured(partial(scene.deliver, frames, 100, receive))
        assert isinstance(outcome, ProtocolError)
        assert peak < 2 * limits.MAX_FRAME_BYTES


def measured(action):
    """The result or the error, and the most memory that it took."""
    tracemalloc.start()
    try:
        try:
            outcome = action()
        except HushmineError as error:
            outcome = error
        return outcome, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
