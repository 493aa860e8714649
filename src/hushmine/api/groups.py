"""A real group, from Python. Joining and sharing are done on the command line or the console."""

from typing import Any, Self

from hushmine import limits
from hushmine.api.saved import load
from hushmine.api.sites import GroupDataset
from hushmine.errors import InputError
from hushmine.group import Home, Member, find_passphrase


class Group:
    def __init__(self, member: Member) -> None:
        self._member = member

    @classmethod
    def open(cls, passphrase: str | None = None, home: Home = None) -> Self:
        """Log in. By default, as the command line does: HUSHMINE_PASSPHRASE, or else a prompt."""
        return cls(Member.open(passphrase or find_passphrase(), home))

    def dataset(self, name: str, *, timeout: float = limits.DEFAULT_TIMEOUT) -> GroupDataset:
        """Pass this in place of data. `timeout` bounds the wait for a silent member, in seconds."""
        if not 0 < timeout <= limits.MAX_TIMEOUT:
            raise InputError(f"timeout must be above 0 and at most {limits.MAX_TIMEOUT:g} seconds.")
        return GroupDataset(self._member, name, timeout)

    @property
    def members(self) -> dict[str, str]:
        """Each member's name and fingerprint."""
        return {one.name: one.fingerprint for one in self._member.overview().members}

    def result(self, job_id: str) -> Any:
        """A finished job of this group, as `hushmine.load` gives it."""
        return load(self._member.result(job_id).document)
