"""Members check a roster by themselves: none of this relies on the relay."""

import pytest
from msgspec.structs import replace

from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group.storage.identity import Identity
from hushmine.net import roster as rosters
from hushmine.net.roster import Invitation, Roster
from hushmine.net.signatures import public_bytes

WHO = {name: Identity(name.encode().ljust(32)) for name in ("north", "south", "west", "east")}
EXPIRES = 1000


def invitation(roster, name, by="north", secret=b""):
    key = Identity((secret or name.encode()).rjust(32)).signing_key
    statement = Invitation(name, public_bytes(key), WHO[by].key, roster.head, EXPIRES)
    return rosters.inviting(WHO[by].signing_key, statement), key


def joined(roster, name, invited=None, at=1, keys_of=None):
    voucher, key = invited or invitation(roster, name)
    who = WHO[keys_of or name]
    return roster.extended(
        [rosters.joining(roster, who.signing_key, who.person(name), voucher, key, at)]
    )


def removed(roster, name, by):
    return roster.extended([rosters.departing(roster, WHO[by].signing_key, WHO[name].key, 2)])


@pytest.fixture
def roster():
    north = WHO["north"]
    founded = Roster().extended(
        [rosters.founding(north.signing_key, north.person("north"), "g", 0)]
    )
    return joined(joined(founded, "south"), "west")


def test_a_chain_gives_its_members_and_its_story(roster):
    after = removed(joined(roster, "east"), "south", by="west")
    assert after.names == ["north", "west", "east"]
    assert after.events[-2:] == ("east joined, invited by north", "west removed south")
    assert Roster().extended(after.entries) == after


def test_an_invitation_is_for_one_use_one_name_and_a_limited_time(roster):
    invited = invitation(roster, "east")
    with pytest.raises(RefusedError, match="expired"):
        joined(roster, "east", invited, at=EXPIRES + 1)
    with pytest.raises(RefusedError, match="without the code"):
        joined(roster, "other", invited, keys_of="east")
    with pytest.raises(RefusedError, match="without the code"):
        joined(roster, "east", (invited[0], WHO["east"].signing_key))
    with pytest.raises(RefusedError, match="already been used"):
        joined(removed(joined(roster, "east", invited), "east", by="east"), "east", invited)


def test_a_spare_invitation_does_not_undo_a_removal(roster):
    spare = invitation(roster, "east", secret=b"spare")
    with pytest.raises(RefusedError, match="older than"):
        joined(removed(joined(roster, "east"), "east", by="north"), "east", spare)


def test_only_current_members_invite_or_remove(roster):
    after = removed(roster, "west", by="south")
    with pytest.raises(RefusedError, match="no longer in the group"):
        joined(after, "east", invitation(roster, "east", by="west"))
    with pytest.raises(RefusedError, match="current member"):
        removed(after, "north", by="west")


def test_no_name_or_key_is_there_twice(roster):
    with pytest.raises(RefusedError, match="member of that name"):
        joined(roster, "SOUTH", invitation(roster, "SOUTH"), keys_of="east")
    with pytest.raises(RefusedError, match="join twice"):
        joined(roster, "east", keys_of="south")


@pytest.mark.parametrize("name", ["", " a", "a\nb", "a\u202eb", "x" * 65])
def test_a_name_is_short_printable_text(name):
    with pytest.raises(InputError):
        WHO["east"].person(name)


def test_no_entry_can_be_changed_dropped_or_moved(roster):
    first, second, third = roster.entries
    flips = [
        replace(third, body=third.body[:at] + bytes([third.body[at] ^ 1]) + third.body[at + 1 :])
        for at in range(0, len(third.body), 3)
    ]
    chains = [[first, third], [first, third, second], [second, third], [first, first]]
    for chain in [*chains, *([first, second, flipped] for flipped in flips)]:
        with pytest.raises(HushmineError):
            Roster().extended(chain)


def test_a_name_that_only_a_newer_python_can_print_locks_nobody_out(roster):
    name = "east \U0001fa77"
    assert joined(roster, name, keys_of="east").names[-1] == name
    with pytest.raises(InputError, match="newer than Unicode 14"):
        rosters.check_name(name, "a member")
