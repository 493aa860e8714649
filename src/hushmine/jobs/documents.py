"""A result as JSON, and the part of it that members sign."""

import os
from pathlib import Path
from typing import Any

import msgspec

from hushmine.errors import InputError
from hushmine.jobs.clusters import document as cluster_document
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.itemsets import document as itemset_document
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.result import Attestation, Result, Run

FORMAT = "hushmine-result"
VERSION = 1


class _Label(msgspec.Struct):
    format: str
    version: int


class _Heading(Run, frozen=True, kw_only=True):
    job: ClusterJob | ItemsetJob
    attestation: Attestation | None = None


def document_of(job: ClusterJob | ItemsetJob) -> Any:
    """The module that knows this kind of result: its `fields`, `load`, `pooled_bytes`, `tables`."""
    return cluster_document if isinstance(job, ClusterJob) else itemset_document


def to_json(result: Result[Any, Any]) -> bytes:
    return msgspec.json.encode(
        {
            "format": FORMAT,
            "version": VERSION,
            **msgspec.structs.asdict(result.run),
            "job": result.job,
            **document_of(result.job).fields(result.job, result.found),
            "attestation": result.attestation,
        }
    )


def from_json(document: bytes, name: str = "This file") -> Result[Any, Any]:
    try:
        label = msgspec.json.decode(document, type=_Label)
        if label.format != FORMAT:
            raise InputError(f"it is marked as {label.format!r}")
        if label.version != VERSION:
            raise InputError(f"it has format version {label.version}; upgrade hushmine to read it")
        heading = msgspec.json.decode(document, type=_Heading)
        found = document_of(heading.job).load(heading.job, document)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a usable hushmine result: {str(error).rstrip('.')}. "
            "Use the result.json that --out or --json wrote, unchanged."
        ) from None
    run = Run(**{field: getattr(heading, field) for field in Run.__struct_fields__})
    return Result(heading.job, found, run, heading.attestation)


def read_result(path: str | os.PathLike[str]) -> Result[Any, Any]:
    """From a result.json, or the folder that holds it."""
    file = Path(path, "result.json") if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"There is no result at {file}. Give the result.json that --out wrote.")
    return from_json(file.read_bytes(), str(file))


def signed_bytes(result: Result[Any, Any]) -> bytes:
    """All of a result that is the same at every member, less the signatures themselves."""
    run, attestation = result.run, result.attestation
    if attestation:
        signers = [msgspec.structs.replace(one, signature=b"") for one in attestation.signers]
        attestation = msgspec.structs.replace(attestation, signers=signers)
    return msgspec.msgpack.encode(
        (
            f"hushmine/{VERSION}/result",
            result.job,
            (run.mode, run.members, run.rounds, run.opened),
            attestation,
            document_of(result.job).pooled_bytes(result.found),
        ),
        order="sorted",
    )
