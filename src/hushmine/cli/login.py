"""The passphrase: from HUSHMINE_PASSPHRASE, or asked for."""

import os
import sys

import click

from hushmine.cli.terminal import note
from hushmine.errors import InputError
from hushmine.group.member import Member
from hushmine.group.storage import identity
from hushmine.group.storage.home import find_home


def passphrase() -> str:
    """If this home has no keys yet, a new one, typed twice."""
    if (given := os.environ.get("HUSHMINE_PASSPHRASE")) is not None:
        return given
    if not sys.stdin or not sys.stdin.isatty():
        raise InputError("There is no terminal to ask for the passphrase. Set HUSHMINE_PASSPHRASE.")
    is_new = not identity.exists(find_home())
    prompt = "Choose a passphrase for this member's keys" if is_new else "Passphrase"
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=is_new, err=True))


def login() -> Member:
    identity.require(find_home())
    return Member.open(passphrase())


def warn_if_offline(member: Member, *, changed: bool = False) -> None:
    if member.relay_error:
        then = (
            "The others hear of this when it is reached." if changed else "This may be out of date."
        )
        note(f"{member.relay_error} {then}")
