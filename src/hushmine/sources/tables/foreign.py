"""Formats whose lines of numbers look like a table or like baskets, and are neither."""

import re

from hushmine.errors import InputError
from hushmine.sources.chunks import Sheet

_LINES = 20
_LIBSVM = re.compile(r"[-+]?[\d.]+(?: qid:\d+)?((?: \d+:[-+]?[\d.][-+.\deE]*)*)(?: ?#.*)?")
_SPMF_SEQUENCE = re.compile(r"(?:(?:<\d+> )?(?:\d+ )+-1 )+-2")
_SPMF_UTILITY = re.compile(r"\d+(?: \d+)*:-?\d+:-?\d+(?: -?\d+)*")


def refuse_foreign(sheet: Sheet) -> None:
    if sheet.separator is None:
        return
    if sheet.separator != " " and len(sheet.head[-1]) > 1:
        return
    refuse_foreign_lines([" ".join(row) for row in sheet.head[:_LINES]], sheet.name)


def refuse_foreign_lines(written: list[str], origin: str) -> None:
    lines = (" ".join(line.split()) for line in written)
    body = [line for line in lines if line and not line.startswith(("#", "%", "@"))]
    if not body:
        return
    pairs = [_LIBSVM.fullmatch(line) for line in body]
    if all(pairs) and any(pair and pair[1] for pair in pairs):
        raise InputError(
            f"{origin} is in the LIBSVM format, with index:value pairs. "
            "Save it as CSV, with a column for each index."
        )
    for pattern, content in ((_SPMF_SEQUENCE, "sequences"), (_SPMF_UTILITY, "utilities")):
        if all(map(pattern.fullmatch, body)):
            raise InputError(f"{origin} is an SPMF file of {content}, which are not read.")
