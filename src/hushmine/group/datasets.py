"""The group's data sets, and who is ready for each."""

from dataclasses import dataclass

from hushmine import limits
from hushmine.data import Kind
from hushmine.group import offers
from hushmine.group.consent.shares import KIND_WORDS
from hushmine.group.consent.sharing import OwnShare, own_share
from hushmine.group.letters import PROTOCOL, Offered
from hushmine.group.storage.store import Snapshot
from hushmine.net.roster import Enrolled
from hushmine.text import canonical

_OTHER_COLUMNS = "ready, with other columns"
_TROUBLES = {
    "changed": "changed since it was shared; must be shared again",
    "unreadable": "changed or gone: its source cannot be read",
}


@dataclass(frozen=True)
class Holder:
    name: str
    ready: bool
    status: str
    min_cell: int | None


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    kind: Kind
    own: OwnShare | None
    """None if only others share it."""
    members: list[Holder]
    min_cell: int
    """The lowest that no member's floor refuses."""

    @property
    def ready(self) -> bool:
        return len(self.members) >= limits.MIN_MEMBERS and all(one.ready for one in self.members)

    @property
    def with_other_columns(self) -> list[str]:
        """The members that can take part only in jobs on the columns that all share."""
        return [one.name for one in self.members if one.status == _OTHER_COLUMNS]


def datasets(snapshot: Snapshot, serving: frozenset[int]) -> list[DatasetInfo]:
    state = snapshot.state
    listed = {snapshot.me.key: offers.own_datasets(state)} | {
        one.key: state.offers[one.key].datasets
        for one in snapshot.others
        if one.key in state.offers
    }
    offered: dict[str, dict[bytes, Offered]] = {}
    for member_key, own_list in listed.items():
        for one in own_list:
            offered.setdefault(canonical(one.name), {})[member_key] = one
    infos = []
    for key, by_member in sorted(offered.items()):
        first, share = next(iter(by_member.values())), state.shares.get(key)
        members = [
            _holder(snapshot, one, by_member.get(one.key), first, online=one.number in serving)
            for one in snapshot.roster.members
        ]
        floor = max(one.min_cell for one in by_member.values())
        own = own_share(snapshot, share) if share else None
        infos.append(DatasetInfo(first.name, first.kind, own, members, floor))
    return infos


def _holder(
    snapshot: Snapshot, member: Enrolled, offer: Offered | None, first: Offered, *, online: bool
) -> Holder:
    is_me = member is snapshot.me
    protocol = PROTOCOL
    if not is_me and member.key in snapshot.state.offers:
        protocol = snapshot.state.offers[member.key].protocol
    if not offers.has_confirmed(snapshot, member.key):
        status = "has not confirmed the roster"
    elif protocol != PROTOCOL:
        status = f"runs {'an older' if protocol < PROTOCOL else 'a newer'} release of hushmine"
    elif offer is None:
        status = "has not shared it"
    elif offer.trouble:
        status = _TROUBLES[offer.trouble]
    elif offer.kind != first.kind:
        status = f"shares it as {KIND_WORDS[offer.kind]}"
    elif not online and not is_me:
        status = "shared, but offline"
    else:
        status = "ready" if offer.columns == first.columns else _OTHER_COLUMNS
    floor = offer.min_cell if offer else None
    return Holder(member.name, status.startswith("ready"), status, floor)
