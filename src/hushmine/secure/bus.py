"""The Distributed Rk-secure sum and its extended form. Seat 0 is P1, seat 1 is P2, and so on.

As published, both let a small coalition solve for a member's value. `secure.protocols` therefore
gives them only values under pairwise masks; the audit alone runs them bare.
"""

from typing import cast

from hushmine.secure.party import Party, V, peers_of

_P1, _P2 = 0, 1


def bus_order(size: int, round_number: int) -> list[int]:
    """The seats from head to tail. P2 moves back one place after each round, until it is last."""
    order = [seat for seat in range(size) if seat != _P2]
    order.insert(1 + round_number, _P2)
    return order


def steps(size: int, extended_segments: int | None) -> int:
    """The longest chain of messages. Passes overlap, so each swap adds only one step."""
    down, announcement = size - 1, 1
    if extended_segments is None:
        return down + (size - 2) + announcement
    return down + min(extended_segments - 1, size - 2) + (size - 1) + announcement


def rk(party: Party[V], value: V) -> V:
    total = _pass_segments_down(party, value, party.size - 1, offset=value * 0)
    return _announce(party, total, announcer=_P2)


def extended_rk(party: Party[V], value: V, segments: int) -> V:
    own_random = party.random()
    total = _pass_segments_down(party, value, segments, offset=own_random)

    order = bus_order(party.size, segments - 1)
    place = order.index(party.seat)
    if place < party.size - 1:
        total = party.receive(order[place + 1])
    total = total - own_random * segments
    if place > 0:
        party.send(order[place - 1], total)
    return _announce(party, total, announcer=_P1)


def _pass_segments_down(party: Party[V], value: V, segments: int, offset: V) -> V:
    """One pass for each segment. The member who ends last returns the total of all passes."""
    kept, remainder = value * 0, value
    for round_number in range(segments):
        order = bus_order(party.size, round_number)
        place = order.index(party.seat)

        former_last = bus_order(party.size, max(round_number - 1, 0))[-1]
        if former_last != order[-1]:
            if party.seat == former_last:
                party.send(order[-1], kept)
            elif party.seat == order[-1]:
                kept = party.receive(former_last)

        segment = party.random() if round_number < segments - 1 else remainder
        remainder = remainder - segment
        running = segment + offset
        if place > 0:
            running = running + party.receive(order[place - 1])
        if place < party.size - 1:
            party.send(order[place + 1], running)
        else:
            kept = kept + running
    return cast(V, kept)


def _announce(party: Party[V], total: V, announcer: int) -> V:
    if party.seat != announcer:
        return party.receive(announcer)
    for peer in peers_of(party):
        party.send(peer, total)
    return total
