"""Signatures cover stored bytes, so they outlive any change to today's types."""

import json
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from hushmine.errors import InputError, RefusedError
from hushmine.group.running.attestation import verify
from hushmine.jobs.documents import from_json, signed_bytes, statement, to_json
from hushmine.jobs.result import Attestation, Signer
from hushmine.jobs.run import run_local
from hushmine.sources import read_table
from tests.jobs import row_count

FIRST_RELEASE = sorted(Path(__file__).parents[1].glob("formats/version-1/north/jobs/*/result.json"))


@pytest.fixture
def stored(count_job):
    result = run_local(count_job(column="x0", min_cell=1), [read_table(np.ones((9, 1)))[0]])
    attestation = Attestation("g", "1", "north", "d", b"head", [Signer("north", b"key", b"s")])
    signed = statement(replace(result, attestation=attestation))
    attestation = msgspec.structs.replace(attestation, signed=signed)
    return json.loads(to_json(replace(result, attestation=attestation))), signed


def test_a_new_setting_or_another_layout_of_the_json_changes_nothing(stored, monkeypatch):
    document, signed = stored

    class LaterJob(row_count.CountJob, frozen=True, kw_only=True, tag="count"):
        added: str | None = None

    monkeypatch.setattr(row_count.Counting, "settings", LaterJob)
    document |= {"seconds": 99, "rows": 9}
    result = from_json(json.dumps(document, indent=1, sort_keys=True).encode())
    assert result.job.added is None and signed_bytes(result) == signed


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document.update(rows=10),
        lambda document: document.update(added=1),
        lambda document: document.pop("notes"),
        lambda document: document.pop("protection"),
        lambda document: document["protection"].update(kind="noisy", epsilon=1, cap=1),
        lambda document: document["job"].update(purpose="another"),
        lambda document: document["job"]["selection"].update(missing="drop"),
        lambda document: document["attestation"].update(dataset="other"),
        lambda document: document["attestation"].pop("signed"),
    ],
)
def test_any_change_to_what_a_result_says_is_noticed(stored, change):
    document, _ = stored
    change(document)
    with pytest.raises(RefusedError, match="altered"):
        signed_bytes(from_json(json.dumps(document).encode()))


@pytest.mark.parametrize("path", FIRST_RELEASE, ids=lambda path: path.parent.name)
def test_a_result_of_the_first_release_verifies_and_takes_no_later_field(path, tmp_path, cli):
    result = from_json(path.read_bytes())
    assert len(verify(result, tmp_path).signers) == 3
    assert to_json(result) == path.read_bytes() and not result.job.is_noisy
    source = path.parents[3] / f"north-{result.attestation.dataset}.csv"
    assert cli("apply", path, source).status == 0

    document = json.loads(path.read_bytes())
    protection = {"kind": "noisy", "epsilon": 1, "cap": 1, "delta": 1e-6}
    for later in ({"protection": protection}, {"job": document["job"] | {"purpose": "x"}}):
        with pytest.raises(InputError, match="not a usable"):
            from_json(json.dumps(document | later).encode())
    with pytest.raises(RefusedError, match="altered"):
        verify(from_json(json.dumps(document | {"rounds": 1}).encode()), tmp_path)
