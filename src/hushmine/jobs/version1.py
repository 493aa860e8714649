"""Results of format version 1, which did not store the bytes that were signed.

These types are that format's own, and must never change: they rebuild those bytes.
"""

from typing import Any

import msgspec


class _Frozen(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Job(_Frozen, tag_field="kind"):
    min_cell: int
    protocol: str
    segments: int


class _ClusterJob(_Job, tag="cluster"):
    columns: list[str]
    k: int
    k_from: int | None
    algorithm: str
    distance: str
    scale: bool
    init: list[list[float]] | None
    trials: int
    split: str
    seed: int
    starts: int | None
    max_iterations: int | None
    tolerance: float


class _ItemsetJob(_Job, tag="itemsets"):
    min_support: dict[str, int]
    case_sensitive: bool
    min_length: int
    max_length: int | None
    keep: str
    sort: str
    min_confidence: dict[str, int] | None
    min_lift: dict[str, int] | None
    if_items: list[str]
    then_items: list[str]
    max_consequents: int | None
    non_redundant: bool


class _Signer(_Frozen):
    name: str
    public_key: bytes
    signature: bytes


class _Attestation(_Frozen):
    group: str
    job_id: str
    requester: str
    dataset: str
    roster_head: bytes
    signers: list[_Signer]


class _Heading(msgspec.Struct):
    format: str
    version: int
    mode: str
    members: int
    rounds: int
    opened: dict[str, int]
    seconds: float
    peak_memory_mb: float
    bytes_sent: int
    job: _ClusterJob | _ItemsetJob
    attestation: _Attestation | None = None


class _Node(_Frozen):
    center: list[float]
    size: int
    children: list[int] | None
    cluster: int | None


class _Score(_Frozen):
    k: int
    sse: float
    calinski_harabasz: float | None


class _Clusters(msgspec.Struct):
    rows: int
    columns: list[str]
    centers: list[list[float]]
    sizes: list[int]
    sse: float
    iterations: int
    mean: list[float]
    spread: list[float]
    profiles: list[list[float]]
    divisors: list[float] | None
    tree: list[_Node] | None
    curve: list[_Score] | None
    suggested_k: int | None
    notes: list[str]


class _Tree(_Frozen):
    keys: list[str]
    spellings: list[str]
    parents: bytes
    items: bytes
    counts: bytes


class _Itemsets(msgspec.Struct):
    rows: int
    tree: _Tree
    itemsets: msgspec.Raw = msgspec.Raw()
    rules: msgspec.Raw = msgspec.Raw()


def upgraded_job(document: bytes) -> bytes:
    """The job as today's settings say the same: no noise, and no rows with gaps."""
    heading = msgspec.json.decode(document, type=_Heading)
    job: dict[str, Any] = msgspec.to_builtins(heading.job) | {"exact": True}
    is_clusters = isinstance(heading.job, _ClusterJob)
    if is_clusters:
        job["selection"] = {"missing": "drop"}
    # Later fields were never signed in this version, so none may be slipped in.
    known = _Heading.__struct_fields__ + (_Clusters if is_clusters else _Itemsets).__struct_fields__
    if extra := msgspec.json.decode(document, type=dict[str, msgspec.Raw]).keys() - known:
        raise ValueError(f"format version 1 has no field {min(extra)!r}")
    return msgspec.json.encode(job)


def signed_bytes(document: bytes) -> bytes:
    heading = msgspec.json.decode(document, type=_Heading)
    for signer in heading.attestation.signers if heading.attestation else ():
        signer.signature = b""
    if isinstance(heading.job, _ClusterJob):
        clusters = msgspec.json.decode(document, type=_Clusters)
        pooled = msgspec.msgpack.encode(clusters, order="sorted")
    else:
        itemsets = msgspec.json.decode(document, type=_Itemsets)
        itemsets.tree.spellings = []
        pooled = msgspec.msgpack.encode((itemsets.rows, itemsets.tree))
    run = (heading.mode, heading.members, heading.rounds, heading.opened)
    signed = ("hushmine/1/result", heading.job, run, heading.attestation, pooled)
    return msgspec.msgpack.encode(signed, order="sorted")
