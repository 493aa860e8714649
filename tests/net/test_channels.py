"""The Wire promise: whoever carries the frames can stop a job, but never read or change one."""

import tracemalloc
from functools import partial

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hushmine import limits
from hushmine.errors import HushmineError, ProtocolError
from hushmine.net.channels import _LAST, _MORE, _PIECE_BYTES
from tests.net.seats import NORTH, SOUTH, WEST, connected

MESSAGES = [b"first one", b"the other", b"the third"]
both_ways_to_receive = pytest.mark.parametrize("receive", ["receive", "receive_up_to"])


class Scene:
    """North writes to south, and the test decides what arrives."""

    def __init__(self, *messages, padded=False):
        (self.north, self.from_north), (self.south, self.at_south), (self.west, self.at_west) = (
            connected(padded=padded)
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


@both_ways_to_receive
@pytest.mark.parametrize(
    ("sizes", "on_the_wire"),
    [
        ([0, 1, 800, 4075], 2**12),
        ([4076, 8000], 2**13),
        ([2**18, 500_000], 2**19),
        ([800_000, _PIECE_BYTES], 2**20),
        ([_PIECE_BYTES + 1, 1_300_000], 2**20 - 4 + 2**18),  # A full frame has no length field.
    ],
)
def test_padded_messages_of_one_size_class_look_alike(sizes, on_the_wire, receive):
    for size in sizes:
        message = (bytes(range(251)) * (size // 251 + 1))[:size]
        scene = Scene(message, padded=True)
        assert sum(map(len, scene.frames)) == on_the_wire
        assert scene.deliver(scene.frames, size, receive) == message


@pytest.mark.parametrize("size", [3, 5])
def test_padding_does_not_excuse_a_wrong_length(size):
    scene = Scene(bytes(size), padded=True)
    with pytest.raises(ProtocolError, match="wrong length"):
        scene.deliver(scene.frames, 4)


@both_ways_to_receive
@given(junk=st.binary(max_size=100))
def test_arbitrary_bytes_from_the_network_are_an_error(receive, junk):
    with pytest.raises(ProtocolError):
        Scene().deliver([junk], 16, receive)


@both_ways_to_receive
@given(kind=st.sampled_from([_LAST, _MORE, b"\3"]), body=st.binary())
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
