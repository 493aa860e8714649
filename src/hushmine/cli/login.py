"""Opening this machine's member."""

from hushmine.cli.terminal import note
from hushmine.group import Member, find_home, find_passphrase
from hushmine.group.storage import identity


def passphrase() -> str:
    """A new one, if this home has no keys yet."""
    return find_passphrase(is_new=not identity.exists(find_home()))


def login() -> Member:
    identity.require(find_home())
    return Member.open(passphrase())


def warn_if_offline(member: Member, *, changed: bool = False) -> None:
    if member.relay_error:
        then = (
            "The others hear of this when it is reached." if changed else "This may be out of date."
        )
        note(f"{member.relay_error} {then}")
