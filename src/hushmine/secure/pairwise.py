"""The pairwise secure sum: each pair shares a mask that one adds and the other subtracts.

These functions may overwrite the value that they are given.
"""

import numpy as np

from hushmine.data import Array
from hushmine.secure.party import Party, V, VectorParty, peers_of


def masked(party: Party[V], value: V) -> V:
    """The value, hidden from any coalition that leaves out one other member."""
    for peer in peers_of(party):
        if party.seat < peer:
            value += party.shared_random(peer)
        else:
            value -= party.shared_random(peer)
    return value


def exchange(party: Party[V], masked_value: V) -> V:
    """Everyone learns the total, in one step."""
    for peer in peers_of(party):
        party.send(peer, masked_value)
    return _add_received(party, masked_value)


def collect(party: Party[V], masked_value: V, collector: int) -> V | None:
    """Only the collector learns the total, in one step."""
    if party.seat == collector:
        return _add_received(party, masked_value)
    party.send(collector, masked_value)
    return None


def exchange_in_slices(party: VectorParty, masked_value: Array) -> Array:
    """Each member totals one slice and announces it.

    This takes two steps, but a member sends two vectors' worth however large the group is.
    """
    slices = np.array_split(masked_value, party.size)
    for peer in peers_of(party):
        party.send(peer, slices[peer])
    own = slices[party.seat]
    _add_received(party.of_length(len(own)), own)
    for peer in peers_of(party):
        party.send(peer, own)
    for peer in peers_of(party):
        slices[peer][:] = party.of_length(len(slices[peer])).receive(peer)
    return masked_value


def _add_received(party: Party[V], total: V) -> V:
    for peer in peers_of(party):
        total += party.receive(peer)
    return total
