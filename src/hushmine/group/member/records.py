"""A member's calls about its results and its ledger."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hushmine.data import Data
from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group import transitions
from hushmine.group.consent import loading, policy
from hushmine.group.member.base import Home, MemberBase
from hushmine.group.running import signing, status
from hushmine.group.storage import archive
from hushmine.group.storage.home import find_home
from hushmine.group.storage.ledger import Entry

if TYPE_CHECKING:
    from hushmine.group.running.attestation import Verified
    from hushmine.jobs.result import Result

_SIGNATURE_SECONDS = 2.0


class RecordCalls(MemberBase):
    @staticmethod
    def verify(result: str, home: Home = None) -> "Verified":
        """Check a result.json, its folder, or a stored result by its id. Needs no passphrase."""
        from hushmine.group.running import attestation  # This loads the compiler.

        path, folder = Path(result), find_home(home)
        if not path.exists() and result.isalnum():
            path = archive.find(folder, result).document
        return attestation.verify_file(path, folder)[1]

    def results(self) -> list[archive.StoredResult]:
        self._fetch_signatures()
        return archive.results(self.home)

    def result(self, job_id: str) -> archive.StoredResult:
        """If there is none, but the request is known, the error says what has become of it."""
        with contextlib.suppress(InputError):
            return archive.find(self.home, job_id)
        with contextlib.suppress(HushmineError):  # A former member gets no news.
            self._news()
        self._fetch_signatures()
        known = self.store.read().state.requests
        named = [known[one] for one in known if job_id and one.startswith(job_id.lower())]
        if len(named) != 1 or named[0].stage == "done":
            return archive.find(self.home, job_id)
        if named[0].is_open:
            raise InputError(f"This job has no result yet ({status.status_of(named[0])}).")
        raise transitions.error_of(named[0])

    def verified(self, job_id: str) -> "Result[Any, Any]":
        """The stored result, if it is this job's and this member's roster has signed it."""
        from hushmine.group.running import attestation  # This loads the compiler.

        stored = self.result(job_id)
        result, checked = attestation.verify_file(stored.document, self.home)
        if checked.attestation.job_id != stored.record.id or not checked.on_own_roster:
            raise RefusedError(f"{stored.document} has been replaced by another job's result.")
        return result

    def data_of(self, job_id: str) -> Data:
        """This member's data, if it is still what that job used."""
        stored = self.result(job_id)
        if stored.job:
            loaded = loading.load(self.store, stored.record.dataset, policy.reads(stored.job))
            if loaded.fingerprint == stored.fingerprint:
                return loaded.data
        raise RefusedError(
            f"{stored.record.dataset} may no longer hold the rows that this job used."
        )

    def ledger(self) -> list[Entry]:
        """Oldest first. Raises `RefusedError` if the ledger has been altered."""
        # A job that was killed here is entered first, unless the disk is full.
        with contextlib.suppress(OSError), self.store.change() as snapshot:
            transitions.review(snapshot, may_approve=False)
        return self.store.read_ledger()

    def _fetch_signatures(self) -> None:
        """A running server does this by itself."""
        if self._serving_client or not signing.missed(self.store.read()):
            return
        with contextlib.suppress(HushmineError), self._online() as client:
            client.wait_for(
                lambda: not (client.serving and signing.missed(client.snapshot)), _SIGNATURE_SECONDS
            )
