"""A lane delivers every frame once and in order, whatever the relay loses, repeats or swaps."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.net.lane import Forged, Lane
from hushmine.net.wire import PACKET, ROUTE

WINDOW = 4000


def pair(key=b"k" * 32, window=WINDOW):
    return [Lane(ROUTE.pack(PACKET, bytes(8), me, 1 - me), key, window) for me in (0, 1)]


def settle(lanes, taken):
    for _ in range(400):
        for me, lane in enumerate(lanes):
            lane.report_due = True
            while packet := lane.next_packet():
                lanes[1 - me].accept(packet)
            while (frame := lane.take()) is not None:
                taken[me].append(bytes(frame))
        if all(lane.delivered for lane in lanes):
            return
    pytest.fail("the lanes are stuck")


STEPS = ["queue", "queue", "emit", "emit", "deliver", "deliver", "lose", "repeat", "take", "cut"]


@given(st.randoms(use_true_random=True))
def test_frames_arrive_once_and_in_order(random):
    lanes, on_the_way, sent, taken = (
        pair(window=random.choice([WINDOW, 2**20])),
        [[], []],
        [[], []],
        [[], []],
    )
    for _ in range(600):
        me, step = random.randrange(2), random.choice(STEPS)
        lane, coming = lanes[me], on_the_way[me]
        if step == "queue":
            sent[me].append(random.randbytes(random.choice([1, 50, 3000, 20_000])))
            lane.queue(sent[me][-1])
        elif step == "emit":
            lane.report_due |= random.random() < 0.3
            on_the_way[1 - me] += filter(None, [lane.next_packet()])
        elif step == "take" and (frame := lane.take()) is not None:
            taken[me].append(bytes(frame))
        elif step == "cut" and random.random() < 0.2:
            coming.clear()
            lane.ask_again()
        elif step in ("deliver", "lose", "repeat") and coming:
            place = random.choice([0, 0, 0, random.randrange(len(coming))])
            packet = coming[place] if step == "repeat" else coming.pop(place)
            if step != "lose":
                lane.accept(packet)
    settle(lanes, taken)
    assert taken == sent[::-1]


def test_both_can_send_far_more_than_the_window_before_either_reads():
    lanes, frames = pair(), [bytes([at]) * 1000 for at in range(100)]
    for me, lane in enumerate(lanes):
        for frame in frames:
            lane.queue(frame)
        packets = list(iter(lane.next_packet, None))
        assert sum(map(len, packets)) < WINDOW + 1000
        for packet in packets:
            lanes[1 - me].accept(packet)
    taken = [[], []]
    settle(lanes, taken)
    assert taken == [frames, frames]


def test_a_peer_that_ignores_the_window_is_refused():
    _, lane = pair()
    greedy = Lane(ROUTE.pack(PACKET, bytes(8), 0, 1), b"k" * 32, 100 * WINDOW)
    with pytest.raises(Forged):
        for _ in range(10):
            greedy.queue(bytes(1000))
            lane.accept(greedy.next_packet())


def test_no_changed_reflected_or_foreign_packet_is_a_sign_of_life():
    sender, receiver = pair()
    stranger, _ = pair(b"x" * 32)
    sender.report_due = stranger.report_due = True
    packet = sender.next_packet()
    changed = [
        packet[:at] + bytes([packet[at] ^ 1]) + packet[at + 1 :] for at in range(len(packet))
    ]
    receiver.silent = 9
    for forgery in [*changed, packet[:-1], packet + b"x", stranger.next_packet()]:
        with pytest.raises(Forged):
            receiver.accept(forgery)
    with pytest.raises(Forged):
        sender.accept(packet)
    assert receiver.silent == 9
    receiver.accept(packet)
    assert receiver.silent == 0
    receiver.silent = 9
    receiver.accept(packet)
    assert receiver.silent == 9


def test_a_frame_that_never_ends_is_refused():
    sender, receiver = pair(window=2**23)
    sender.queue(bytes(3 * 2**20))
    with pytest.raises(Forged):
        settle([sender, receiver], [[], []])
