"""The commands that form a group, and change its roster."""

import sys
from urllib.parse import urlsplit

import click
import msgspec

from hushmine import limits
from hushmine.cli.login import login, passphrase, warn_if_offline
from hushmine.cli.terminal import note, print_table, say
from hushmine.errors import InputError, LostError, RefusedError
from hushmine.group import Member, Overview, parse_code
from hushmine.net.diagnosis import LOOPBACK

_YES = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.command()
@click.argument("group")
@click.option("--name", required=True, metavar="ME", help="This member's name in the group.")
@click.option("--relay", required=True, metavar="URL", help="ws://HOST:PORT, or wss:// with TLS.")
def create(group: str, name: str, relay: str) -> None:
    """Start a group, with this member as its first."""
    _welcome(Member.create(passphrase(), group, name, relay))
    if urlsplit(relay).hostname in LOOPBACK:
        note("Invitations will carry this relay address, which works on this machine only.")
    note("Next: `hushmine invite NAME` for each other member. A job needs three or more.")


@click.command()
@click.argument("name")
@click.option(
    "--days",
    type=click.FloatRange(0, limits.MAX_DAYS, min_open=True),
    default=limits.DEFAULT_DAYS,
    metavar="N",
    help=f"How long the code lasts.  [default: {limits.DEFAULT_DAYS}]",
)
def invite(name: str, days: float) -> None:
    """Make a one-use code with which NAME can join, also while you are offline."""
    say(login().invite(name, days))
    note(
        f"Whoever holds this code can join as {name}, once, within {days:g} days. Send it by a "
        "way that you trust. They run: hushmine join CODE"
    )


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def invitations(as_json: bool) -> None:
    """List the group's invitations that can still be used."""
    found = login().invitations()
    if as_json:
        click.echo(msgspec.json.encode({"invitations": found}))
    elif not found:
        say("No invitation is open.")
    else:
        print_table(
            ["for", "invited by", "until"],
            [[one.name, one.invited_by, f"{one.expires:%Y-%m-%d %H:%M} UTC"] for one in found],
        )


@click.command()
@click.argument("name")
def uninvite(name: str) -> None:
    """Withdraw the open invitations for NAME, whoever made them."""
    login().uninvite(name)
    note(f"The invitation for {name} is withdrawn. Its code no longer works.")


@click.command()
@click.argument("code")
def join(code: str) -> None:
    """Join a group with an invitation code."""
    parse_code(code)  # Before a passphrase is asked for.
    _welcome(Member.join(passphrase(), code))
    note("Next, once all have joined: `hushmine trust`, `hushmine share` and `hushmine serve`.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the roster as JSON.")
def members(as_json: bool) -> None:
    """Show the roster, its fingerprints, and the group key's fingerprint."""
    member = login()
    overview = member.overview()
    warn_if_offline(member)
    if as_json:
        click.echo(msgspec.json.encode(_common_part(overview)))
        return
    _show(overview)
    pending = "none yet; it is made once all have confirmed the roster and are online"
    say(f"Group key: {overview.key_fingerprint or pending}")
    if not overview.confirmed:
        note("You have not confirmed this roster. Check it with `hushmine trust`.")


@click.command()
@_YES
def trust(yes: bool) -> None:
    """Confirm the current roster. Whoever can add accomplices to it can learn your totals."""
    member = login()
    overview = member.overview()
    if overview.relay_error:
        raise LostError(overview.relay_error)
    _show(overview)
    if overview.changes:
        say(f"Not yet confirmed: {'; '.join(overview.changes)}.")
    if not overview.confirmed and not yes:
        note("Ask each member for its fingerprint by a way that you trust, such as a phone call.")
        _confirm("Are these the right members, with the right fingerprints?")
    member.trust(overview.roster_fingerprint)
    note("The roster is confirmed.")
    if len(overview.members) < limits.MIN_MEMBERS:
        note("A job needs three or more members. Confirm again when the others have joined.")


@click.command()
@_YES
def leave(yes: bool) -> None:
    """Leave the group. This member's ledger and results stay here."""
    member = login()
    if not yes and sys.stdin.isatty():
        _confirm("Leave the group? Coming back takes a new invitation.")
    if member.leave():
        note("This member has left the group.")
    else:
        note(
            "This member has left the group, but the relay could not tell the others. Ask one of "
            "them to remove it with `hushmine remove`."
        )


@click.command()
@click.argument("name")
@_YES
def remove(name: str, yes: bool) -> None:
    """Remove a member. The group key is retired, and everyone confirms the new roster."""
    member = login()
    if not yes and sys.stdin.isatty():
        _confirm("Remove this member? Coming back takes a new invitation.")
    member.remove(name)
    note(f"{name} is removed, and the group key retired. Each member now runs `hushmine trust`.")


@click.command()
@_YES
def reconcile(yes: bool) -> None:
    """Go over to the relay's roster, after a restored relay has contradicted this member's."""
    member = login()
    fork = member.fork()
    if fork is None:
        say("The relay's roster agrees with this member's. There is nothing to mend.")
        return
    say(f"Only here: {'; '.join(fork.only_here)}.")
    say(f"Only at the relay: {'; '.join(fork.only_at_relay) or 'nothing'}.")
    if fork.to_remove:
        say(f"To be removed again: {', '.join(fork.to_remove.values())}.")
    if fork.to_invite:
        say(f"To leave, and join again with a new invitation: {', '.join(fork.to_invite)}.")
    if not yes:
        note("A dishonest relay looks the same. Ask its operator whether it was restored.")
        _confirm("Go over to the relay's roster?")
    member.reconcile(fork)
    note("The rosters agree again. No job runs until you check the new one with `hushmine trust`.")


def _confirm(question: str) -> None:
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise InputError("There is no terminal to ask. If all is right, add --yes.") from None
    if not agreed:
        raise RefusedError("Nothing was changed.")


def _welcome(member: Member) -> None:
    overview = member.overview()
    me = next(one for one in overview.members if one.is_me)
    say(f"You are {me.name} in the group {overview.group}. Your fingerprint: {me.fingerprint}")
    note(f"Keys and records are in {member.home}. A lost passphrase cannot be recovered.")


def _common_part(overview: Overview) -> dict[str, object]:
    """What is the same at every member, so that their outputs can be compared."""
    return {
        "group": overview.group,
        "members": [{"name": one.name, "fingerprint": one.fingerprint} for one in overview.members],
        "online": [one.name for one in overview.members if one.online],
        "roster_fingerprint": overview.roster_fingerprint,
        "key_fingerprint": overview.key_fingerprint,
    }


def _show(overview: Overview) -> None:
    say(f"The group {overview.group}, through {overview.relay}")
    print_table(
        ["member", "fingerprint", "invited by", "has confirmed", "online"],
        [
            [
                f"{one.name} (you)" if one.is_me else one.name,
                one.fingerprint,
                one.invited_by or "",
                "yes" if one.confirmed else "no",
                "yes" if one.online else "no",
            ]
            for one in overview.members
        ],
    )
    say(f"Roster: {overview.roster_fingerprint}")
