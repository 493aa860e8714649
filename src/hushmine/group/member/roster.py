"""A member's calls about its group and its relay."""

import msgspec

from hushmine import limits
from hushmine.errors import LostError, RefusedError
from hushmine.group import doctor
from hushmine.group.client import RelayClient
from hushmine.group.member.base import MemberBase
from hushmine.group.membership import enrollment, invitations, overview, reconciling
from hushmine.net.connection import check_url
from hushmine.net.roster import RosterConflict


class RosterCalls(MemberBase):
    def overview(self, *, fresh: bool = True) -> overview.Overview:
        news = self._news(fresh)
        return overview.overview(news.snapshot, news.serving, news.relay_error)

    @property
    def departure(self) -> str | None:
        """Why this is no longer a member; None while it is one."""
        snapshot = self.store.read()
        return None if snapshot.is_member else snapshot.roster.why_absent(self.store.identity.key)

    def invite(self, name: str, days: float = limits.DEFAULT_DAYS) -> str:
        """A one-use code. Whoever holds it can join under this name."""
        with self._online() as client:
            return invitations.invite(client, name, days)

    def invitations(self) -> list[invitations.InvitationInfo]:
        """Every member's that can still be used."""
        with self._online() as client:
            return invitations.listed(client)

    def uninvite(self, name: str) -> None:
        with self._online() as client:
            invitations.withdraw(client, name)

    def trust(self, roster_fingerprint: str) -> None:
        """Confirm the roster that `overview` showed. Refused if it has changed since."""
        with self._changing() as snapshot:
            enrollment.trust(snapshot, roster_fingerprint)

    def remove(self, name: str, fingerprint: str | None = None) -> None:
        """With `fingerprint`, refused if the name has passed to another member."""
        with self._online() as client:
            enrollment.remove(client, name, fingerprint)

    def leave(self) -> bool:
        """The ledger and the results stay. False if the others could not be told."""
        name = self.store.read().me.name
        try:
            if fork := self.fork():
                reconciling.go_back(self.store, fork)
            with RelayClient(self.store) as client:
                client.sync()
                enrollment.remove(client, name)
        except (LostError, RefusedError):
            if self.store.read().is_member:
                enrollment.leave_unheard(self.store)
                return False
        return True

    def fork(self) -> reconciling.Fork | None:
        """How the relay's roster differs from this member's, if it does not continue it."""
        with RelayClient(self.store) as client:
            try:
                client.sync()
            except RosterConflict:
                return reconciling.find(client.snapshot)
        return None

    def reconcile(self, fork: reconciling.Fork) -> None:
        """Go over to the relay's roster, less the members that were removed here."""
        reconciling.go_back(self.store, fork)
        with RelayClient(self.store) as client:
            client.sync()
            for key in client.snapshot.state.to_remove:
                if returned := client.snapshot.roster.with_key(key):
                    enrollment.remove(client, returned.name)

    def move(self, relay: str) -> None:
        """Store the relay's new address. A running server goes over to it."""
        check_url(relay)
        with self._changing() as snapshot:
            snapshot.log("relay", f"{snapshot.me.name} now uses the relay at {relay}.")
            snapshot.state.membership = msgspec.structs.replace(snapshot.membership, relay=relay)

    def examine(self) -> list[doctor.Finding]:
        return doctor.examine(self.store)
