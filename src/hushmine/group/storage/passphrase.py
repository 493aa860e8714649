"""Where a passphrase comes from: the environment, or else the person."""

import getpass
import os
import sys

from hushmine.errors import InputError

VARIABLE = "HUSHMINE_PASSPHRASE"


def given_passphrase(variable: str = VARIABLE) -> str | None:
    return os.environ.get(variable)


def find_passphrase(variable: str = VARIABLE, *, is_new: bool = False) -> str:
    """A new one is typed twice."""
    if (given := given_passphrase(variable)) is not None:
        return given
    in_notebook = "ipykernel" in sys.modules  # It has no terminal, and answers `getpass` itself.
    if not in_notebook and not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"There is no terminal to ask for the passphrase. Set {variable}.")
    if not is_new:
        return getpass.getpass("Passphrase: ")
    chosen = getpass.getpass("Choose a passphrase for this member's keys: ")
    if getpass.getpass("The same again: ") != chosen:
        raise InputError("The two passphrases differ. Nothing was changed.")
    return chosen
