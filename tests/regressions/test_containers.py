"""What a trace knows of a container must hold for as long as it is used."""

import numpy as np
import pytest

from tests.frontend.support import agree

BOTH_SIGNS = (np.array([1.0]),), (np.array([-1.0]),)


def test_a_list_that_a_loop_overwrote_is_not_known_by_its_old_classes():
    def f(xs, n):
        while True:
            print(end="")
            for i in range(n):
                xs[i] = 0.5
            if n:
                return sum(isinstance(x, int) for x in xs)

    agree(f, (list(range(300)), 300))


@pytest.mark.parametrize(("first", "second"), [([1, 2], [1.0, 2.0]), ([0, 8], [8, 0])])
def test_equal_frozensets_may_differ_in_classes_and_order(first, second):
    agree(lambda members: list(members), (frozenset(first),), (frozenset(second),))


def test_asking_for_an_equal_member_does_not_replace_it():
    agree(lambda members: (1.0 in members, list(members)), ({1, 2},))


def test_branches_that_make_equal_keys_of_different_classes():
    agree(lambda a: {1: 2} if a[0] > 0 else {1.0: 2}, *BOTH_SIGNS)


def test_branches_that_add_equal_keys_of_different_classes():
    def f(a, table):
        if a[0] > 0:
            table[1] = 2
        else:
            table[True] = 2
        return list(table)

    agree(f, *((a, {}) for (a,) in BOTH_SIGNS))


class Absorbing:
    def __radd__(self, other):
        return "absorbed"

    def __iter__(self):
        return iter([1])


@pytest.mark.parametrize("more", [np.array([1, 2]), np.float64(2), Absorbing()])
def test_reflected_addition_comes_before_extending_a_list(more):
    def f(items, more):
        items += more
        return items

    agree(f, ([1, 2], more))


def test_a_list_is_empty_while_its_keys_are_found():
    agree(lambda items: items.sort(key=items.count), ([3, 3, 1, 2, 2, 2],))
    agree(lambda items: items.sort(key=lambda x: items.append(x) or x), ([3, 1, 2],))
    agree(lambda items: items.sort(key=lambda x: 1 // x), ([3, 0, 2],))


def test_keys_that_are_replaced_in_a_loop_over_them():
    def f(table):
        for key in table:
            table[key + "x"] = table.pop(key)

    agree(f, ({"a": 1, "b": 2},))


def test_a_format_that_fails_for_one_class_of_three():
    def f(a):
        x = 1 if a[0] == 0 else 1.5 if a[0] == 1 else np.int64(3)
        try:
            return f"{x:d}"
        except ValueError:
            return "refused"

    agree(f, *((np.array([n]),) for n in range(3)))


def test_an_iterator_that_is_built_beyond_the_end_of_its_list():
    def f(items):
        backwards = reversed(items)
        items.pop()
        return backwards

    agree(f, ([1, 2, 3],))
