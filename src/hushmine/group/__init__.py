"""Groups of members. Front ends use the names below, and nothing else in this package."""

from hushmine.group.consent.shares import KIND_WORDS
from hushmine.group.consent.sharing import OwnShare, Preview
from hushmine.group.consent.sheet import BUDGET, WARNINGS, Disclosure
from hushmine.group.datasets import DatasetInfo
from hushmine.group.member import Member
from hushmine.group.member.base import Home
from hushmine.group.membership.codes import parse_code
from hushmine.group.membership.overview import MemberInfo, Overview
from hushmine.group.running.status import RequestInfo
from hushmine.group.storage.archive import StoredResult
from hushmine.group.storage.home import find_home
from hushmine.group.storage.passphrase import find_passphrase, given_passphrase

__all__ = [
    "BUDGET",
    "KIND_WORDS",
    "WARNINGS",
    "DatasetInfo",
    "Disclosure",
    "Home",
    "Member",
    "MemberInfo",
    "Overview",
    "OwnShare",
    "Preview",
    "RequestInfo",
    "StoredResult",
    "find_home",
    "find_passphrase",
    "given_passphrase",
    "parse_code",
]
