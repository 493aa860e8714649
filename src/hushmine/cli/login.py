"""Opening this machine's member."""

from hushmine.cli.terminal import note
from hushmine.group import Member, find_passphrase


def passphrase() -> str:
    """A new one, if this home holds no member yet."""
    return find_passphrase(is_new=not Member.exists())


def login() -> Member:
    Member.require()
    return Member.open(find_passphrase())


def warn_if_offline(member: Member, *, changed: bool = False) -> None:
    if member.relay_error:
        then = (
            "The others hear of this when it is reached." if changed else "This may be out of date."
        )
        note(f"{member.relay_error} {then}")
