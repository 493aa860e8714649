"""The relay's rules: who is served, and where each message goes. No sockets are touched here."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from hushmine import limits
from hushmine.errors import HushmineError, LostError, ProtocolError, RefusedError
from hushmine.net import wire
from hushmine.net.relay_store import RelayStore
from hushmine.net.roster import Invitation, Roster
from hushmine.net.signatures import parse, verifies

_CLOCK_SLACK_SECONDS = 86_400


@dataclass(eq=False)
class _Group:
    roster: Roster
    callers: set["Caller"] = field(default_factory=set)
    routes: dict[tuple[bytes, int], "Caller"] = field(default_factory=dict)

    def members_connected(self) -> list["Caller"]:
        return [caller for caller in self.callers if caller.number is not None]


@dataclass(eq=False)
class Caller:
    """One connection that has proved whose it is."""

    send: Callable[[bytes | None], None]
    """Queues a message. None closes the connection."""
    group: _Group
    key: bytes
    number: int | None
    """None for an invitee, who may only join."""
    serving: bool
    jobs: set[bytes] = field(default_factory=set)


class Switchboard:
    def __init__(self, store: RelayStore, max_groups: int) -> None:
        self._store = store
        self._max_groups = max_groups
        self._groups: dict[bytes, _Group] = {}
        """Those with someone connected."""

    def admit(
        self, hello: wire.Hello, nonce: bytes, send: Callable[[bytes | None], None]
    ) -> tuple[Caller, Iterator[wire.Message]]:
        """The caller, and all that it must be sent before anything that `send` is given."""
        if not verifies(hello.key, wire.LOGIN, nonce + hello.group, hello.signature):
            raise _no("the signature on the challenge is wrong")
        group = self._groups.get(hello.group) or _Group(self._store.roster(hello.group))
        self._learn(group, hello)
        member = group.roster.with_key(hello.key)
        entry_pass = None if member else self._store.entry_pass(hello.group, hello.key)
        if not member and not entry_pass:
            if hello.key in group.roster.departures:
                send(wire.RosterNews(self._roster_for_former(group, hello.key)).encoded())
            raise _no(_why_unknown(group.roster, hello))
        if entry_pass and _expiry(entry_pass) < time.time():
            used = hello.key in group.roster.spent
            raise _no(f"this invitation has {'already been used' if used else 'expired'}")
        if sum(one.key == hello.key for one in group.callers) >= limits.MAX_CONNECTIONS_PER_MEMBER:
            raise _busy("this member has too many connections")

        caller = Caller(send, group, hello.key, member.number if member else None, hello.serving)
        waiting = self._store.waiting(hello.group, member.number) if member else ()
        self._groups[hello.group] = group
        group.callers.add(caller)
        if member:
            self._show_presence(group, group.members_connected() if hello.serving else [caller])
        welcome = wire.Welcome(group.roster.entries, entry_pass)
        return caller, (message for part in ([welcome], waiting) for message in part)

    def leave(self, caller: Caller) -> None:
        group = caller.group
        if caller not in group.callers:
            return
        group.callers.remove(caller)
        for job in list(caller.jobs):
            self._attach(caller, wire.Attach(job, wanted=False))
        if not group.callers:
            del self._groups[group.roster.group_id]
        elif caller.serving:
            self._show_presence(group, group.members_connected())

    def route(self, caller: Caller, packet: bytes) -> None:
        """Pass a packet on if its recipient is there. Members resend what does not arrive."""
        if len(packet) < wire.ROUTE.size:
            raise ProtocolError("A packet is too short.")
        _, job, sender, recipient = wire.ROUTE.unpack_from(packet)
        if sender != caller.number or caller not in caller.group.callers:
            raise _no("a member may send only under its own number")
        if target := caller.group.routes.get((job, recipient)):
            target.send(packet)

    def handle(self, caller: Caller, message: wire.ToRelay) -> wire.Done | None:
        """Raises if the message is refused. A call gets an answer."""
        group, number = caller.group, caller.number
        if caller not in group.callers:
            raise _no(group.roster.why_absent(caller.key))
        if isinstance(message, wire.Append):
            self._append(caller, message)
        elif number is None:
            raise _no("an invitation is good for joining only")
        elif isinstance(message, wire.Attach):
            self._attach(caller, message)
        elif isinstance(message, wire.Collected):
            self._store.collected(group.roster.group_id, number, message.serials)
        elif isinstance(message, wire.Invite):
            self._invite(caller, message.entry_pass)
        elif isinstance(message, wire.ListInvitations):
            return wire.Done(message.ticket, self._store.invitations(group.roster.group_id))
        elif isinstance(message, wire.Withdraw):
            self._withdraw(group, message.keys)
        else:
            self._post(group, number, message)
        return wire.Done(message.ticket) if isinstance(message, wire.Call) else None

    def _learn(self, group: _Group, hello: wire.Hello) -> None:
        """Take over a roster that continues the one held here. Members judge any other."""
        known = len(group.roster.entries)
        if len(hello.roster) <= known or hello.roster[:known] != group.roster.entries:
            return
        if not known and self._store.groups() >= self._max_groups:
            raise _no("it holds as many groups as its operator allows")
        roster = group.roster.extended(hello.roster[known:])
        if roster.group_id != hello.group or not roster.with_key(hello.key):
            raise _no("only a member can bring a group's roster")
        self._adopt(group, roster)

    def _append(self, caller: Caller, message: wire.Append) -> None:
        group = caller.group
        if message.entry in group.roster.entries:
            return
        roster = group.roster.extended([message.entry])
        if caller.number is None:
            newcomer = roster.members[-1] if roster.members else None
            used = newcomer and newcomer.number == len(group.roster.entries) and newcomer.invitation
            if not used or used.key != caller.key:
                raise _no("an invitation is good for joining only")
            if used.expires < time.time():
                raise _no("this invitation has expired")
        self._adopt(group, roster)

    def _adopt(self, group: _Group, roster: Roster) -> None:
        self._store.save_roster(roster)
        group.roster = roster
        news = wire.RosterNews(roster.entries).encoded()
        for caller in list(group.callers):
            caller.send(news)
            if caller.number is not None and not roster.with_key(caller.key):
                caller.send(None)
                self.leave(caller)

    @staticmethod
    def _roster_for_former(group: _Group, key: bytes) -> wire.Entries:
        """A former member may see its own departure, and nothing later."""
        return group.roster.entries[: group.roster.departures[key] + 1]

    def _invite(self, caller: Caller, entry_pass: wire.Pass) -> None:
        roster = caller.group.roster
        invitation = roster.check_invitation(entry_pass.invitation)
        latest = time.time() + limits.MAX_DAYS * 86_400 + _CLOCK_SLACK_SECONDS
        too_long = len(entry_pass.invitation.body) > 1024 or invitation.expires > latest
        if invitation.inviter != caller.key or too_long:
            raise _no(f"an invitation must be the sender's own, for at most {limits.MAX_DAYS} days")
        self._store.save_pass(roster.group_id, invitation.key, invitation.expires, entry_pass)

    def _withdraw(self, group: _Group, keys: list[bytes]) -> None:
        self._store.withdraw(group.roster.group_id, keys)
        for caller in [one for one in group.callers if one.number is None and one.key in keys]:
            caller.send(None)
            self.leave(caller)

    def _post(self, group: _Group, sender: int, post: wire.Post) -> None:
        current = {member.number for member in group.roster.members}
        letters = {number: one for number, one in post.letters.items() if number in current}
        kept = self._store.post(group.roster.group_id, sender, letters, standing=post.standing)
        for caller in group.callers:
            if caller.number in kept:
                caller.send(kept[caller.number].encoded())

    @staticmethod
    def _attach(caller: Caller, message: wire.Attach) -> None:
        routes, place = caller.group.routes, (message.job, caller.number or 0)
        if not message.wanted:
            caller.jobs.discard(message.job)
            if routes.get(place) is caller:
                del routes[place]
        elif len(caller.jobs) > 2 * max(limits.MAX_RUNNING_JOBS, limits.MAX_MEMBERS):
            raise _busy("this connection carries too many jobs")
        else:
            caller.jobs.add(message.job)
            routes[place] = caller

    @staticmethod
    def _show_presence(group: _Group, audience: list[Caller]) -> None:
        serving = (one.number for one in group.callers if one.serving and one.number is not None)
        presence = wire.Presence(frozenset(serving)).encoded()
        for caller in audience:
            caller.send(presence)


def _why_unknown(roster: Roster, hello: wire.Hello) -> str:
    if not hello.roster:
        return "it knows no such invitation; the code may have expired or been withdrawn"
    if roster.entries_in_common(hello.roster) < min(len(roster.entries), len(hello.roster)):
        return (
            "its roster lacks this member, and contradicts the one here, as after a restore from "
            "a backup. Run `hushmine leave`, and join again with a new invitation"
        )
    return roster.why_absent(hello.key)


def _expiry(entry_pass: wire.Pass) -> int:
    invitation: Invitation = parse(entry_pass.invitation.body, Invitation, "an invitation")
    return invitation.expires


def _no(cause: str) -> HushmineError:
    return RefusedError(cause, public=cause)


def _busy(cause: str) -> HushmineError:
    return LostError(cause, public=cause)
