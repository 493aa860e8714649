"""Making, listing and withdrawing invitations."""

import contextlib
import secrets
from dataclasses import dataclass
from datetime import datetime

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError
from hushmine.group.client import RelayClient
from hushmine.group.membership.codes import SECRET_BYTES, Code, inviter_mark
from hushmine.group.relay_login import relay_url
from hushmine.group.storage import identity
from hushmine.group.storage.store import moment, now
from hushmine.net import roster as rosters
from hushmine.net import wire
from hushmine.net.roster import Invitation, check_name
from hushmine.net.signatures import public_bytes
from hushmine.text import canonical


@dataclass(frozen=True)
class InvitationInfo:
    name: str
    invited_by: str
    expires: datetime


def invite(client: RelayClient, name: str, days: float) -> str:
    check_name(name, "a member")
    if not 0 < days <= limits.MAX_DAYS:
        raise InputError(f"An invitation lasts for at most {limits.MAX_DAYS} days.")
    snapshot, me = client.snapshot, client.store.identity
    if snapshot.roster.named(name):
        raise InputError(f"The group already has a member named {name}. Choose another name.")
    code = Code(
        relay_url(snapshot.membership.relay),
        snapshot.roster.group_id,
        inviter_mark(me.key),
        secrets.token_bytes(SECRET_BYTES),
    )
    expires = now() + int(days * 86_400)
    invitation = Invitation(
        name, public_bytes(code.signing_key), me.key, snapshot.roster.head, expires
    )
    entry_pass = wire.Pass(
        rosters.inviting(me.signing_key, invitation),
        identity.encrypt(code.parcel_key, snapshot.membership.name_key),
    )
    client.call(lambda ticket: wire.Invite(ticket, entry_pass))
    with client.store.change() as snapshot:
        text = f"{snapshot.me.name} invited {name}, until {moment(expires):%Y-%m-%d %H:%M} UTC."
        snapshot.log("invitation", text)
    return code.text()


def listed(client: RelayClient) -> list[InvitationInfo]:
    usable = _usable(client)
    names = {one.key: one.name for one in client.snapshot.roster.members}
    return [
        InvitationInfo(one.name, names[one.inviter], moment(one.expires))
        for one in usable
        if one.inviter in names
    ]


def withdraw(client: RelayClient, name: str) -> None:
    """Every open invitation for this name, whoever made it."""
    chosen = {
        one.key: one.expires for one in _usable(client) if canonical(one.name) == canonical(name)
    }
    if chosen:
        # Kept here too: a restored or dishonest relay may still let the invitee in.
        with client.store.change() as snapshot:
            snapshot.state.withdrawn |= chosen
            snapshot.log("invitation", f"{snapshot.me.name} withdrew the invitation for {name}.")
        client.call(lambda ticket: wire.Withdraw(ticket, list(chosen)))
    if client.snapshot.roster.named(name):
        raise InputError(f"{name} has joined already. Use `hushmine remove`.")
    if not chosen:
        raise InputError(f"No invitation for {name} is open. See `hushmine invitations`.")


def _usable(client: RelayClient) -> list[Invitation]:
    if not client.relay_knows_withdrawal:
        raise LostError("The relay runs an older release, which cannot do this. Upgrade it.")
    statements, usable = client.call(wire.ListInvitations).invitations, []
    for statement in statements:
        with contextlib.suppress(HushmineError):  # Used, or outdated by a change of the roster.
            usable.append(client.snapshot.roster.check_invitation(statement))
    return sorted((one for one in usable if one.expires >= now()), key=lambda one: one.expires)
