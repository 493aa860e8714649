"""One member of a group. This is all that the command line, the console and Python call."""

from hushmine.group.member.data import DataCalls
from hushmine.group.member.jobs import JobCalls
from hushmine.group.member.records import RecordCalls
from hushmine.group.member.roster import RosterCalls


class Member(RosterCalls, DataCalls, JobCalls, RecordCalls):
    """Every method blocks, may be called from any thread, and raises `HushmineError` with advice.

    With `fresh=False`, a member whose server is running answers without asking the relay.
    """
