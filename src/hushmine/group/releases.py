"""Members on different releases run no job together. Each is told who must upgrade."""

from hushmine.errors import RefusedError
from hushmine.group.letters import PROTOCOL, Request
from hushmine.group.storage.store import Snapshot


def mismatch(snapshot: Snapshot, protocols: dict[str, int]) -> RefusedError | None:
    """`protocols` has what some of the members speak, by name."""
    spoken = protocols | {snapshot.me.name: PROTOCOL}
    newest = max(spoken.values())
    if not (
        behind := [name for name in snapshot.roster.names if spoken.get(name, newest) < newest]
    ):
        return None
    ahead = [name for name, protocol in spoken.items() if protocol == newest]
    cause = (
        f"{' and '.join(behind)} must upgrade hushmine to the release that {ahead[0]} runs, and "
        "then start `hushmine serve` again"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)


def among_members(snapshot: Snapshot) -> RefusedError | None:
    """By what each member said when it last confirmed this roster or came online."""
    offers = ((one.name, snapshot.state.offers.get(one.key)) for one in snapshot.others)
    head = snapshot.roster.head
    return mismatch(
        snapshot,
        {name: offer.protocol for name, offer in offers if offer and offer.roster_head == head},
    )


def of_request(snapshot: Snapshot, request: Request, requester: str) -> RefusedError | None:
    if request.protocol >= PROTOCOL:
        return mismatch(snapshot, {requester: request.protocol})
    cause = (
        f"the request comes from an older release of hushmine, whose jobs can no longer run. "
        f"{requester} must upgrade, unless it has since, and ask again"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)
