"""Rehearsals in which every message is written down, as it is before sealing."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hushmine.secure.rehearsal import rehearse


@dataclass
class Tap:
    sent: list = field(default_factory=list)
    """(peer, bytes), in order."""
    received: list = field(default_factory=list)
    result: object = None


def tapped(program, inputs, protocol):
    """Run `program(joint, own input)` at each member, and return each member's `Tap`."""

    def take_part(own, joint):
        tap, channels = Tap(), joint.channels
        send, receive = channels.send, channels.receive

        def sending(peer, message):
            tap.sent.append((peer, bytes(message)))
            send(peer, message)

        def receiving(peer, size):
            message = receive(peer, size)
            tap.received.append((peer, bytes(message)))
            return message

        channels.send, channels.receive = sending, receiving
        tap.result = program(joint, own)
        return tap

    return rehearse([partial(take_part, own) for own in inputs], protocol)


@dataclass
class Constant:
    """A `Stream` that gives one byte over and over."""

    byte: int

    def read(self, size):
        return np.full(size, self.byte, np.uint8).data


def worked_out(attack, inputs, taps):
    """What an audit's account comes to on a real run, modulo 2^64."""

    def value_of(fact):
        if fact.kind == "total":
            return taps[0].result.astype(np.uint64)
        if fact.kind == "input":
            return inputs[fact.seats[0]].astype(np.uint64)
        sender, receiver = fact.seats
        between = [message for peer, message in taps[sender].sent if peer == receiver]
        return np.frombuffer(between[fact.number], np.uint64)

    return sum(value_of(fact) * np.uint64(times % 2**64) for fact, times in attack.terms.items())
