"""Association rules. They follow from the pooled counts, with no further exchange."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, Ints
from hushmine.errors import InputError
from hushmine.jobs.itemsets.lattice import Lattice, child_with
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob

_CAPACITY = 2**19
# Ctrl-C cannot stop a kernel, so the search comes back after about so many rules are tried.
_TRIES_PER_CALL = 2**23
# Lifts this close to the minimum are compared again, in whole numbers.
_ROUNDING = 1e-12
_EITHER, _IF, _THEN = 0, 1, 2


class Rules(NamedTuple):
    """Three nodes of the lattice for each rule."""

    antecedent: Array
    consequent: Array
    union: Array

    def take(self, places: Array | slice) -> "Rules":
        return Rules(*(nodes[places] for nodes in self))


def find_rules(
    job: ItemsetJob,
    lattice: Lattice,
    margins: Ints,
    itemsets: Array,
    ifs: Sequence[int],
    thens: Sequence[int],
) -> Rules:
    """The job's rules within these itemsets. `ifs` and `thens` are its named items, by rank."""
    assert job.min_confidence is not None
    sides = np.full(lattice.items, _EITHER, np.uint8)
    sides[list(ifs)], sides[list(thens)] = _IF, _THEN
    needed = job.min_confidence.of_each(lattice.count)
    least_lift = float(job.min_lift or 0) * (1 - _ROUNDING)
    idle = lattice.has_idle_item() if job.non_redundant else np.zeros(0, np.bool_)

    def search(nodes: Array, capacity: int) -> tuple[Array, int, int, int]:
        found = np.empty((3, capacity), np.int32)
        return found, *_search(
            (lattice.parent, lattice.item, lattice.count, lattice.first_child, *lattice.subsets),
            nodes,
            needed,
            margins,
            sides,
            (len(ifs) + len(thens), job.max_consequents or lattice.longest),
            least_lift,
            idle,
            (limits.MAX_RULES, limits.MAX_RULES_TRIED, _CAPACITY // 2),
            np.zeros((7, lattice.longest + 1), np.int64),
            found,
        )

    pieces, all_found, all_tried = [np.empty((3, 0), np.int32)], 0, 0
    while len(itemsets):
        found, done, size, tried = search(itemsets, _CAPACITY)
        all_found, all_tried = all_found + size, all_tried + tried
        if all_found > limits.MAX_RULES:
            raise _too_many(f"there are more than {limits.MAX_RULES:,} rules")
        if all_tried > limits.MAX_RULES_TRIED:
            raise _too_many(f"more than {limits.MAX_RULES_TRIED:,} rules would have to be tried")
        pieces.append(found[:, :size] if size <= _CAPACITY else search(itemsets[:done], size)[0])
        itemsets = itemsets[done:]
    rules = Rules(*np.concatenate(pieces, axis=1))
    return rules if job.min_lift is None else _with_lift(rules, lattice, job.min_lift)


def _with_lift(rules: Rules, lattice: Lattice, least: Ratio) -> Rules:
    counts = [lattice.count[nodes] for nodes in rules]
    kept = counts[2] / counts[0] / counts[1] * lattice.rows > float(least) * (1 + _ROUNDING)
    antecedent, consequent, union = (count[~kept].astype(object) for count in counts)
    observed = union * lattice.rows * least.denominator
    kept[~kept] = observed >= antecedent * consequent * least.numerator
    return rules.take(kept)


def _too_many(what: str) -> InputError:
    cause = (
        f"{what}. Raise the minimum support or confidence, or limit the rules' length or their "
        "number of consequents"
    )
    return InputError(f"Refused, because {cause}.", public=cause)


@kernel
def _search(
    tree: tuple[Array, Array, Array, Array, Array, Array],
    itemsets: Array,
    needed: Array,
    margins: Array,
    sides: Array,
    shape: tuple[int, int],
    least_lift: float,
    idle: Array,
    most: tuple[int, int, int],
    scratch: Array,
    found: Array,
) -> tuple[int, int, int]:
    """Move each itemset's items to the consequent, first to last, while confidence lasts.

    `idle` flags the antecedents that make any rule redundant; it is empty if those are wanted too.
    Returns how many itemsets it went through, their number of rules, and how many were tried.
    `found` gets the rules that fit. `most` limits the rules, the tries, and the rules in one call.
    """
    parent, item, count, first_child, links, starts = tree
    named_items, most_consequents = shape
    items, antecedents, consequents, moved = scratch[0], scratch[1], scratch[2], scratch[3]
    size = tried = 0
    for done, union in enumerate(itemsets):
        if size > most[2] or tried > _TRIES_PER_CALL:
            return done, size, tried
        length = starts[union + 1] - starts[union]
        node, named, wanted = union, 0, 0
        for place in range(length - 1, -1, -1):
            items[place] = item[node]
            named += sides[item[node]] != _EITHER
            wanted |= (sides[item[node]] == _THEN) << place
            node = parent[node]
        if named != named_items or length < 2:
            continue
        antecedents[0], consequents[0] = union, 0
        depth = place = chosen = 0
        while depth > 0 or place < length:
            if place == length:
                depth -= 1
                chosen ^= 1 << moved[depth]
                place = moved[depth] + 1
                continue
            if wanted & ~chosen & ((1 << place) - 1):
                place = length
                continue
            tried += 1
            antecedent = links[starts[antecedents[depth]] + place - depth]
            if count[union] >= needed[antecedent] and sides[items[place]] != _IF:
                consequent = child_with(item, first_child, consequents[depth], items[place])
                moving = chosen | 1 << place
                lift = count[union] / count[antecedent] / count[consequent] * count[0]
                kept = wanted & ~moving == 0 and lift >= least_lift
                if kept and len(idle) and idle[antecedent]:
                    kept = False
                elif kept and len(idle):
                    rule = antecedent, union, count[union] - margins[union]
                    kept, more = _improves(count, links, starts, rule, moving, scratch)
                    tried += more
                if kept and size < found.shape[1]:
                    found[0, size], found[1, size], found[2, size] = antecedent, consequent, union
                size += kept
                if size > most[0] or tried > most[1]:
                    return done, size, tried
                if depth + 1 < min(length - 1, most_consequents):
                    moved[depth], chosen = place, moving
                    depth += 1
                    antecedents[depth], consequents[depth] = antecedent, consequent
            place += 1
    return len(itemsets), size, tried


@kernel
def _improves(
    count: Array,
    links: Array,
    starts: Array,
    rule: tuple[int, int, int],
    consequent_places: int,
    scratch: Array,
) -> tuple[bool, int]:
    """Is the rule more confident than each with only some of its antecedents? Also, the work.

    `rule` has its antecedent, its union, and the least that the union's count can be.
    """
    antecedent, union, least = rule
    antecedents, unions, dropped = scratch[4], scratch[5], scratch[6]
    length, antecedent_length = starts[union + 1] - starts[union], 0
    for place in range(length):
        antecedent_length += 1 - (consequent_places >> place & 1)
    if antecedent_length == 1:
        return True, 0
    antecedents[0], unions[0] = antecedent, union
    depth = place = skipped = tried = 0
    while depth > 0 or place < length:
        if place == length:
            depth -= 1
            place, skipped = (dropped[depth] >> 8) + 1, dropped[depth] & 255
            continue
        if consequent_places >> place & 1:
            skipped += 1
        else:
            tried += 1
            general = links[starts[antecedents[depth]] + place - skipped - depth]
            general_union = links[starts[unions[depth]] + place - depth]
            # The products may wrap around, but then their difference is still right if it is small.
            gain = float(least) * count[general] - float(count[general_union]) * count[antecedent]
            exact = least * count[general] - count[general_union] * count[antecedent]
            if (exact <= 0) if abs(gain) < 2.0**60 else (gain < 0):
                return False, tried
            if depth + 2 < antecedent_length:
                dropped[depth] = place << 8 | skipped
                depth += 1
                antecedents[depth], unions[depth] = general, general_union
        place += 1
    return True, tried
