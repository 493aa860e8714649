"""What SPMF and Orange add to a line of items."""

import re
from collections.abc import Collection

from hushmine.sources.chunks import Grid
from hushmine.sources.tables.foreign import refuse_foreign_lines

_FIGURE = r"[-+]?[\d.]+(?:e[-+]?\d+)?"
_FIRST_BYTES = 2**14
_REMARK = re.compile(rb"^(?:@[A-Z_]+(?:=.*)?|[#%]+(?: .*)?)\r?$", re.MULTILINE)
_ITEM_NAME = re.compile(rb"^@ITEM=([^=\n]+)=(.*)", re.MULTILINE)
_WITH_AMOUNT = re.compile(rf"(.*\S)\s*=\s*({_FIGURE})")


def has_remarks(head: Grid) -> bool:
    return any(row[0].startswith(("@ITEM=", "@CONVERTED")) for row in head if row)


def without_remarks(data: bytes) -> tuple[bytes, dict[str, str]]:
    """SPMF's lines, with its remarks blanked; and the names that it gives its item numbers."""
    if not any(mark in data for mark in (b"@", b"#", b"%")):
        return data, {}
    names = {number.decode(): name.decode().strip() for number, name in _ITEM_NAME.findall(data)}
    data = _REMARK.sub(b"", data)
    if names:
        first_lines = data.lstrip()[:_FIRST_BYTES].decode(errors="replace").split("\n")
        refuse_foreign_lines(first_lines[:-1] or first_lines, "The source")
    return data, names


def has_amounts(items: Collection[str]) -> bool:
    """Whether some items are written as jam=2, and others as plain names."""
    named = [item for item in items if "=" in item]
    return len(named) < len(items) and bool(named) and all(map(_WITH_AMOUNT.fullmatch, named))


def without_amount(item: str) -> str:
    """Orange's jam=2 is jam, and jam=0 is no item."""
    found = _WITH_AMOUNT.fullmatch(item.strip())
    if found is None:
        return item
    return found[1] if found[2][0] != "-" and found[2].strip("+0.") else ""
