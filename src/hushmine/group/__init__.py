"""Groups of members. Front ends use the names below, and nothing else in this package."""

from hushmine.group.consent.shares import KIND_WORDS
from hushmine.group.consent.sharing import DatasetInfo
from hushmine.group.consent.sheet import RequestInfo
from hushmine.group.member import Home, Member
from hushmine.group.membership.codes import parse_code
from hushmine.group.membership.enrollment import Overview
from hushmine.group.storage.archive import StoredResult
from hushmine.group.storage.home import find_home
from hushmine.group.storage.passphrase import find_passphrase, given_passphrase

__all__ = [
    "KIND_WORDS",
    "DatasetInfo",
    "Home",
    "Member",
    "Overview",
    "RequestInfo",
    "StoredResult",
    "find_home",
    "find_passphrase",
    "given_passphrase",
    "parse_code",
]
