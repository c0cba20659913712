"""Dicts whose keys come from data, and strings that do."""

import numpy as np
import pytest

import sot
from tests.frontend.support import agree, observe, op_names, segments

KEYS = np.arange(400) * 7 % 53
NAMES = [f"site-{key}" for key in KEYS]
RATES = {"site-1": 0.5, "site-2": 2.0}


def counted(keys):
    counts = {}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    return counts, len(counts)


def grouped(keys):
    groups = {}
    for at, key in enumerate(keys):
        groups.setdefault(key, []).append(np.full(2, at))
    return groups


def paired(keys):
    last = {}
    for at, key in enumerate(keys):
        last[key, at % 2] = at / 2
    return last


def toggled(keys):
    seen, total = {}, 0
    for at, key in enumerate(keys):
        if key in seen:
            total += seen.pop(key)
        else:
            seen[key] = at
    return seen, total


def rated(keys):
    total = 0.0
    for key in keys:
        total += RATES.get(key, 1.0)
    return total


@pytest.mark.parametrize("keys", [KEYS, KEYS / 4, NAMES], ids=["ints", "floats", "strings"])
@pytest.mark.parametrize("function", [counted, grouped, paired, toggled, rated])
def test_the_loop_stays_one_region_for_any_keys(function, keys, backend):
    traced = sot.trace(function, backend=backend, fullgraph=True)
    for some in (keys, keys[::-1].copy(), keys[50:]):
        assert observe(traced, (some,)) == observe(function, (some,))
    assert len(segments(traced)) == 1 and op_names(traced).count("for") == 1


def test_lists_in_a_dict_are_merged_in_one_region(backend):
    def merged(order):
        groups, sizes = {at: [at] for at in range(len(order))}, 0
        for at in range(len(order) - 1):
            a, b = int(order[at + 1]), int(order[at])
            sizes += len(groups[b])
            groups[a].extend(groups.pop(b))
        return groups, sizes

    order, traced = np.arange(100) * 7 % 100, sot.trace(merged, backend=backend, fullgraph=True)
    assert traced(order) == merged(order) and len(segments(traced)) == 1


def test_a_list_is_seen_to_grow_through_the_dict():
    def f(keys, given):
        own, table, other = [1], {}, {}
        table[keys[0]], other[keys[0]] = own, given
        table[keys[0]].append(2)
        size = len(own)
        other[keys[0]].append(3)
        return size, own, len(given), given[-1]

    agree(f, (KEYS, [0]))


def test_a_dict_under_two_names_is_one_dict():
    def f(keys, a, b):
        b[0] = 5
        a[int(keys[0])] += 1
        return b[0], len(b)

    shared = {0: 1}
    agree(f, (KEYS, {0: 1}, {}), (KEYS, shared, shared))


def test_a_missing_key_raises_after_the_earlier_changes(backend):
    def f(keys, table):
        for key in keys:
            del table[key]

    args = KEYS, dict.fromkeys(range(100), 0)
    outcome = observe(sot.trace(f, backend=backend), args)
    assert outcome == observe(f, args) and outcome[0][1][0] == "KeyError"


def test_values_may_change_their_kind():
    def f(keys):
        table = {}
        for at, key in enumerate(keys):
            table[key] = [at] if at % 3 == 0 else at if at % 3 == 1 else "text"
        return table[keys[0]] * 2, table[keys[1]] * 2, table[keys[2]] * 2

    agree(f, (KEYS,))


def test_a_dict_that_grows_while_it_is_walked_is_refused():
    def f(keys):
        table = {100: 0, 101: 1}
        for _ in table:
            table[keys[1]] = 2

    agree(f, (KEYS,))


def test_nan_is_found_by_identity():
    def f(values):
        key, table = values[0], {}
        table[key] = 1
        return key in table, values[0] in table

    agree(f, (np.array([np.nan]),))


def test_nan_among_float_keys_is_a_new_key_each_time(backend):
    keys = np.where(KEYS % 9 == 0, np.nan, KEYS * 0.0 - KEYS % 2)
    assert observe(sot.trace(counted, backend=backend), (keys,)) == observe(counted, (keys,))


@pytest.mark.parametrize("keys", [KEYS, KEYS / 4], ids=["ints", "floats"])
def test_the_sorted_members_of_a_set_are_plain_data(keys, backend):
    def gaps(keys):
        levels = sorted({key for key in keys}, reverse=True)
        return [high - low for high, low in zip(levels, levels[1:])]

    traced = sot.trace(gaps, backend=backend, fullgraph=True)
    for some in (keys, keys[::-1].copy(), keys[380:]):
        assert observe(traced, (some,)) == observe(gaps, (some,))
    assert not any(segment.reveals for segment in segments(traced))


def test_a_set_lists_the_members_that_it_had_before():
    def f(keys, given):
        own = {"text", 0.5}
        for key in keys:
            own.add(key)
            given.add(key)
        return sorted(map(str, list(own))), sorted(map(str, list(given)))

    agree(f, (KEYS, {None, 2.5}), (KEYS, set()))


def test_walking_the_dict_does_not_compile_for_each_key():
    def f(keys):
        return [np.mean(arrays, axis=0) for arrays in grouped(keys).values()]

    traced = agree(f, (NAMES,), (NAMES[3:],))
    count = len(segments(traced))
    others = [name.upper() for name in NAMES]
    assert observe(traced, (others,)) == observe(f, (others,)) and len(segments(traced)) == count


def test_strings_from_data_are_tested_in_the_graph(backend):
    def f(names):
        total = 0
        for name in names:
            if name == "site-7" or name.upper().endswith("3") or "-2" in name:
                total += len(name)
        return total

    traced = sot.trace(f, backend=backend, fullgraph=True)
    assert traced(NAMES) == f(NAMES) and len(segments(traced)) == 1
