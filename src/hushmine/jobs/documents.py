"""A result as JSON, and the statement in it that members sign."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from hushmine.errors import InputError, RefusedError
from hushmine.jobs import version1
from hushmine.jobs.kinds import decode_job, kind_of
from hushmine.jobs.result import Attestation, Result, Run
from hushmine.privacy.protection import EXACT, Protection

FORMAT = "hushmine-result"
VERSION = 2

_OWN_FIELDS = ("seconds", "peak_memory_mb", "bytes_sent", "attestation.signed")


class _Label(msgspec.Struct):
    format: str
    version: int


class _Heading(Run, frozen=True, kw_only=True):
    job: msgspec.Raw
    protection: Protection = EXACT  # Version 1 had no noise.
    attestation: Attestation | None = None


class _Statement(msgspec.Struct):
    """It names what it leaves out, so that checking it needs none of today's types."""

    unsigned: list[str]
    fields: dict[str, Any]


def to_json(result: Result[Any, Any]) -> bytes:
    if result.attestation and result.document:
        return result.document
    fields = kind_of(result.job).fields(result.job, result.found)
    return msgspec.json.encode(_document(result, fields))


def from_json(document: bytes, name: str = "This file") -> Result[Any, Any]:
    try:
        label = msgspec.json.decode(document, type=_Label)
        if label.format != FORMAT:
            raise InputError(f"it is marked as {label.format!r}")
        if not 1 <= label.version <= VERSION:
            raise InputError(f"it has format version {label.version}; upgrade hushmine to read it")
        heading = msgspec.json.decode(document, type=_Heading)
        job = decode_job(version1.upgraded_job(document) if label.version == 1 else heading.job)
        found = kind_of(job).load(job, document, label.version)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a usable hushmine result: {str(error).rstrip('.')}. "
            "Use the result.json that --out or --json wrote, unchanged."
        ) from None
    run = Run(**{field: getattr(heading, field) for field in Run.__struct_fields__})
    signed_document = document if heading.attestation else None
    return Result(job, found, run, heading.attestation, document=signed_document)


def read_result(path: str | os.PathLike[str]) -> Result[Any, Any]:
    """From a result.json, or the folder that holds it."""
    file = Path(path, "result.json") if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"There is no result at {file}. Give the result.json that --out wrote.")
    return from_json(file.read_bytes(), str(file))


def pooled_bytes(result: Result[Any, Any]) -> bytes:
    """What was found, less all that differs between members: equal for equal answers."""
    kind = kind_of(result.job)
    pooled = msgspec.json.encode(kind.pooled(result.job, result.found))
    return msgspec.json.encode(_signed_fields(pooled, kind.unsigned), order="sorted")


def statement(result: Result[Any, Any]) -> bytes:
    """The bytes for members to sign, and to keep as `Attestation.signed`."""
    kind = kind_of(result.job)
    document = msgspec.json.encode(_document(result, kind.pooled(result.job, result.found)))
    unsigned = [*_OWN_FIELDS, *kind.unsigned]
    made = _Statement(unsigned, _signed_fields(document, unsigned))
    return msgspec.json.encode(made, order="sorted")


def signed_bytes(result: Result[Any, Any]) -> bytes:
    """The stored bytes that the signatures cover, once the document is seen to say the same."""
    assert result.attestation is not None
    document, signed = to_json(result), result.attestation.signed
    if msgspec.json.decode(document, type=_Label).version == 1:
        return version1.signed_bytes(document)
    try:
        stated = msgspec.json.decode(signed, type=_Statement)
        agrees = stated.fields == _signed_fields(document, stated.unsigned)
    except (ValueError, RecursionError):
        agrees = False
    if not agrees:
        raise RefusedError("This result has been altered: it differs from what was signed.")
    return signed


def _document(result: Result[Any, Any], fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        **msgspec.structs.asdict(result.run),
        "job": result.job,
        **fields,
        "attestation": result.attestation,
    }


def _signed_fields(document: bytes, unsigned: Iterable[str]) -> dict[str, Any]:
    """Plain values, so that a JSON tool may change the spacing and the order of fields."""
    paths = set(unsigned)
    raw = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
    fields = {name: msgspec.json.decode(value) for name, value in raw.items() if name not in paths}
    for path in paths:
        outer, _, inner = path.partition(".")
        if isinstance(fields.get(outer), dict):
            fields[outer].pop(inner, None)
    for signer in (fields.get("attestation") or {}).get("signers", ()):
        del signer["signature"]
    return fields
