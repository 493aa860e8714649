"""Signing a result, and keeping it.

A member saves its result before it signs. So whoever holds all signatures knows that every member
has the result, and a member that was killed just then lacks only the signatures.
"""

import hashlib

import msgspec

from hushmine import limits
from hushmine.group import letters
from hushmine.group.storage import archive, job_folders
from hushmine.group.storage.state import Unsigned
from hushmine.group.storage.store import Snapshot, now
from hushmine.net.signatures import verifies

LABEL = "result"


def expect(snapshot: Snapshot, job_id: str, digest: bytes) -> None:
    """To be called once the draft is saved, before this member's signature is sent."""
    signers = [one.key for one in snapshot.roster.members]
    snapshot.state.unsigned[job_id] = Unsigned(digest, signers, now() + limits.MAX_DAYS * 86_400)


def enter(snapshot: Snapshot, job_id: str, document: bytes, text: str) -> None:
    """To be called once the signed result is saved."""
    snapshot.state.unsigned.pop(job_id, None)
    if tracked := snapshot.state.requests.get(job_id):
        tracked.stage, tracked.error, tracked.outcome, tracked.own_ending = "done", None, None, None
    snapshot.log("result", text, job_id, sha256=hashlib.sha256(document).hexdigest())


def missed(snapshot: Snapshot) -> list[str]:
    """The jobs that this member has signed, and that no process here is finishing."""
    folder = snapshot.store.folder
    return [one for one in snapshot.state.unsigned if job_folders.is_abandoned(folder, one)]


def answer(snapshot: Snapshot, job_id: str) -> letters.Signatures | None:
    """For a member that has missed this job's signatures; None if nothing is known of them."""
    folder, tracked = snapshot.store.folder, snapshot.state.requests.get(job_id)
    signatures = archive.signatures(folder, job_id)
    is_over = tracked and tracked.stage == "ended" and job_folders.is_abandoned(folder, job_id)
    if signatures or (is_over and job_id not in snapshot.state.unsigned):
        return letters.Signatures(job_id, signatures)
    return None


def complete_missed(snapshot: Snapshot, letter: letters.Signatures, sender: str) -> None:
    if letter.id not in missed(snapshot):
        return
    if not letter.signatures:
        give_up(snapshot, letter.id)
        return
    awaited = snapshot.state.unsigned[letter.id]
    if len(letter.signatures) != len(awaited.signers) or not all(
        verifies(key, LABEL, awaited.digest, signature)
        for key, signature in zip(awaited.signers, letter.signatures, strict=True)
    ):
        return
    try:
        document = archive.complete(snapshot.store.folder, letter.id, letter.signatures)
    except (FileNotFoundError, msgspec.DecodeError):  # Someone has tidied the job's folder.
        give_up(snapshot, letter.id)
        return
    text = f"All members signed the same result. The signatures came later, from {sender}."
    enter(snapshot, letter.id, document, text)


def give_up(snapshot: Snapshot, job_id: str) -> None:
    del snapshot.state.unsigned[job_id]
    archive.discard_draft(snapshot.store.folder, job_id)
