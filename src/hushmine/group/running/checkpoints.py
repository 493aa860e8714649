"""What a member leaves with the others, so that restoring its folder gives no epsilon back.

A checkpoint holds the member's totals, sealed to itself. Its serial rises as each job starts and
ends. A member that is handed one with a higher serial than its own has forgotten jobs.
"""

import msgspec

from hushmine.errors import RefusedError
from hushmine.group import transitions
from hushmine.group.consent import budget, policy, standing
from hushmine.group.consent.shares import Exposure, Total
from hushmine.group.letters import Checkpoint
from hushmine.group.storage.identity import decrypt, encrypt
from hushmine.group.storage.store import Snapshot

_RESTORED = "this member's folder was restored from a backup"


class _Content(msgspec.Struct):
    serial: int
    ledger_lines: int
    totals: list[Total]
    exposures: list[Exposure]


def current(snapshot: Snapshot) -> Checkpoint:
    state = snapshot.state
    caps = {
        request_id: policy.job_of(tracked.request).cap
        for request_id, tracked in state.requests.items()
        if tracked.may_open
    }
    totals = budget.totals(state, caps)
    content = _Content(state.checkpoint_serial, state.ledger.count, totals, state.exposures)
    key = snapshot.store.identity.checkpoint_key
    return Checkpoint(content.serial, encrypt(key, msgspec.msgpack.encode(content)))


def keep(snapshot: Snapshot, owner: bytes, checkpoint: Checkpoint) -> None:
    """Hold another member's checkpoint, unless a later one is held."""
    held = snapshot.state.checkpoints.get(owner)
    if checkpoint.sealed and checkpoint.serial > (held.serial if held else 0):
        snapshot.state.checkpoints[owner] = checkpoint


def heed(snapshot: Snapshot, serial: int) -> None:
    """Another member says that it holds this serial. The checkpoint itself follows."""
    if serial > snapshot.state.checkpoint_serial:
        standing.suspend_all(snapshot, _RESTORED)


def catch_up(snapshot: Snapshot, checkpoint: Checkpoint, holder: str) -> None:
    """Take over what an own checkpoint shows to have been forgotten."""
    state = snapshot.state
    if checkpoint.serial <= state.checkpoint_serial:
        return
    plain = decrypt(snapshot.store.identity.checkpoint_key, checkpoint.sealed)
    content = msgspec.msgpack.decode(plain, type=_Content) if plain else None
    if content is None or content.serial <= state.checkpoint_serial:
        return
    state.checkpoint_serial = content.serial
    budget.raise_to(state, content.totals)
    state.exposures += [one for one in content.exposures if one not in state.exposures]
    standing.suspend_all(snapshot, _RESTORED)
    snapshot.log(
        "restore",
        f"This folder was restored from a backup: {holder} holds this member's record of later "
        f"jobs, made when the ledger had {content.ledger_lines:,} lines. Their cost is in the "
        "totals again, and standing approvals are suspended.",
    )
    cause = "was restored from a backup, and approved on totals that were out of date; ask again"
    for tracked in state.requests.values():
        if tracked.fingerprint:
            error = RefusedError(f"This member {cause}.", public=f"it {cause}")
            transitions.end(snapshot, tracked, "refused the job", error)
