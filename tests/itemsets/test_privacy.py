"""What a job on baskets opens, what it refuses, and what it does when a member lies."""

import re
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.errors import HushmineError, InputError, ProtocolError, RefusedError
from hushmine.feedback import Feedback
from hushmine.jobs.itemsets.document import fields, pooled
from hushmine.jobs.itemsets.program import mine
from hushmine.jobs.itemsets.support import lowest_support
from hushmine.jobs.names import frequent, hashes
from hushmine.secure.joint import LoneJoint
from hushmine.secure.protocols import SumProtocol
from hushmine.secure.rehearsal import rehearse
from tests.itemsets.baskets import baskets_of, counts_of, job_of, mined, shop

KEY = bytes(range(32))


def watched(members, support, key=KEY):
    """The transcript, and for each member its result and the bytes and messages that it sent."""
    lines = []

    def take_part(rows, joint):
        found = mine(joint, job_of(support, min_cell=5), baskets_of(rows), key)
        return found, (joint.channels.bytes_sent, joint.channels.messages_sent)

    feedbacks = [Feedback(transcript=lines.append), Feedback(), Feedback()]
    programs = [partial(take_part, rows) for rows in members]
    found, traffic = zip(*rehearse(programs, SumProtocol(), feedbacks=feedbacks), strict=True)
    return msgspec.to_builtins(lines, enc_hook=np.ndarray.tolist), found, traffic


def test_data_that_differ_only_in_infrequent_counts_open_the_same_and_send_as_much():
    # In both, a, b and c are in 20 of 60 baskets, and ab is in 10. Nothing else reaches 10.
    first = [
        ["ab"] * 10 + ["ac"] * 9 + ["a"],
        ["b"] * 10 + ["cx"] * 9 + ["c"],
        ["c"] + [""] * 19,
    ]
    second = [
        ["ab"] * 2 + ["bc"] * 3,
        ["ab"] * 8 + ["a"] * 10 + ["by"] * 7,
        ["c"] * 17 + [["a much longer name"]] * 8 + ["z"] * 5,
    ]
    one, other = (watched(members, "1/6") for members in (first, second))
    assert one[0] == other[0]
    assert one[2] == other[2]
    assert one[0][-1]["itemsets"] == [["a", "b"]]


def test_no_infrequent_name_or_count_is_opened():
    members = [
        [["Milk", "bread"]] * 20 + [["insulin", "Milk"]] * 11,
        [["milk"]] * 20 + [["bread", "insulin"]] * 2,
        [["bread"]] * 27,
    ]
    lines, _, _ = watched(members, 0.25)
    assert "insulin" not in str(lines)
    assert sorted(value for line in lines for value in line.get("values", [])) == [20, 49, 51, 80]


def test_a_rare_item_under_a_frequent_items_prefix_stays_out_of_every_sum():
    names = [f"name {number}" for number in range(20_000)]
    prefixes = hashes.keyed_hashes([name.encode() for name in names], KEY) >> 40
    order = np.argsort(prefixes)
    place = np.flatnonzero(np.diff(prefixes[order]) == 0)[0]
    common, rare = names[order[place]], names[order[place + 1]]
    lines, _, _ = watched([[[common]] * 6, [[common]] * 5, [[rare]] * 7], 0.5)
    assert [line["names"] for line in lines if "names" in line] == [[common]]
    assert [line["values"] for line in lines if line["step"] == "item counts"] == [[11]]

    # Together they pass as a prefix, though neither is frequent.
    lines, found, _ = watched([[[common]] * 6, [[]] * 5, [[rare]] * 7], 0.5)
    assert len(lines[1]["passed"]) == 1
    assert not len(found[0])
    assert [line["values"] for line in lines if line["step"] == "item counts"] == [[]]


def test_a_rerun_opens_the_same_bits_and_the_key_decides_them():
    members = [shop(200, seed=seed) for seed in range(3)]
    lines, found, _ = watched(members, 0.01)
    assert watched([rows[::-1] for rows in members[::-1]], 0.01)[0] == lines
    other_lines, other_found, _ = watched(members, 0.01, key=bytes(32))
    assert other_lines[1] != lines[1]
    assert pooled(other_found[0]) == pooled(found[0])


def test_members_sign_the_same_bytes_and_show_their_own_spellings():
    members = [[["Cafe\u0301"]] * 5, [[" CAFÉ"]] * 5, [["tea"]] * 5]
    _, found, _ = watched(members, 0.5)
    assert [one.spellings for one in found] == [["Cafe\u0301"], ["CAFÉ"], ["café"]]
    assert len({msgspec.json.encode(pooled(one)) for one in found}) == 1


def test_a_support_under_the_floor_is_refused_and_the_named_one_works():
    members = [shop(count, seed=count) for count in (100, 200, 411)]
    steps = []
    with pytest.raises(RefusedError) as refusal:
        mined(
            members, 0.001, Feedback(transcript=lambda line: steps.append(line["step"])), min_cell=5
        )
    assert steps == ["baskets"]
    lowest = re.search(r"works is ([0-9.]+)\.$", str(refusal.value))[1]
    assert min(counts_of(mined(members, lowest, min_cell=5)).values()) == 5


@given(st.integers(1, 10**6), st.integers(0, 2**36))
def test_the_lowest_support_asks_for_exactly_min_cell(min_cell, more):
    rows = min_cell + more
    assert job_of(lowest_support(min_cell, rows)).min_support.of(rows) == min_cell


def test_a_small_member_refuses_before_any_sum_and_does_not_tell_its_size():
    lines = []
    with pytest.raises(RefusedError, match="west has 4 baskets") as refusal:
        members = [["ab"] * 9, ["ab"] * 9, baskets_of(["ab"] * 4, "west")]
        mined(members, 0.5, Feedback(transcript=lines.append), min_cell=5)
    assert not lines
    assert not re.search(r"\d|west", refusal.value.public)


def test_a_member_that_matches_names_in_another_way_refuses():
    west = replace(baskets_of(["ab"], "west"), case_sensitive=True)
    with pytest.raises(InputError, match="west was read with --case-sensitive"):
        mined([["ab"], ["ab"], west], 0.5)


@pytest.mark.parametrize("names", [("aa", "cc"), ("aa", "ab"), ("a", "bbb")])
def test_two_names_with_one_hash_stop_the_job(monkeypatch, names):
    def colliding(encoded, key):
        return hashes.keyed_hashes([b"" if one.decode() in names else one for one in encoded], key)

    monkeypatch.setattr(frequent, "keyed_hashes", colliding)
    with pytest.raises(ProtocolError, match="does not match its hash"):
        mined([[[names[0]]] * 5, [[names[1]]] * 5, [["z"]]], 0.5)


class Deceived(LoneJoint):
    """A member whose peers change what one opening says."""

    def __init__(self, opening, random):
        super().__init__()
        self.left, self.random = opening, random

    def _changed(self, values, change):
        self.left -= 1
        if self.left == -1:
            values = values.copy()
            places = self.random.integers(len(values), size=self.random.choice([1, 3, len(values)]))
            values[places] = change(values[places])
        return values

    def _total(self, ring, elements):
        step = self.random.choice([1, 2, 100, 255])
        return self._changed(elements, lambda values: values + values.dtype.type(step))

    def _at_least(self, counts, goal, bound):
        return self._changed(counts >= goal, np.logical_not)


def test_false_openings_end_in_a_clear_error_or_a_usable_result():
    baskets = baskets_of(["abcde"] * 5 + ["abc", "bcd", "ef", "af"] * 3)
    job, errors = job_of(0.2, min_confidence=0.5), 0
    for seed in range(240):
        try:
            found = mine(Deceived(seed % 12, np.random.default_rng(seed)), job, baskets, KEY)
        except HushmineError:
            errors += 1
        else:
            shown = msgspec.json.decode(fields(job, found)["rules"])
            assert all(0.5 <= rule["confidence"] <= 1 for rule in shown)
    assert 100 < errors < 240
