"""Lists that are edited in a loop, at places and to lengths that depend on data."""

import numpy as np

from tests.cases.harness import differential, ramp


@differential(needs_kernel=True)
def test_deleting_slices(whole):
    def f(a):
        stack = []
        for x in a:
            stack.append(x)
            while len(stack) >= 4 and abs(stack[-2] - stack[-3]) <= abs(stack[-1] - stack[-2]):
                del stack[-3:-1]
        return stack

    f = whole(f)
    return f(ramp(200)), f(ramp(77))


@differential
def test_inserting_and_popping_anywhere(whole):
    def f(a):
        kept, total = [], 0.0
        for x in a:
            at = 0
            while at < len(kept) and kept[at] < x:
                at += 1
            kept.insert(at, x)
            if len(kept) > 9:
                total += kept.pop(at // 2) + kept.pop(0)
                del kept[-2]
        return kept, total

    return whole(f)(ramp(100))


@differential
def test_replacing_slices_changes_the_length_and_the_classes(whole):
    def f(a):
        items, total = [1, 2, 3], 0
        for i in range(len(a)):
            items[i % 3 : i % 4] = [a[i], i]
            items[:2] = items[-3:]
            items.reverse()
            total += items[1] + len(items)
            if len(items) > 20:
                items.clear()
                items.extend((True, 0.5, 7))
        return items + [total], [None] + items

    return whole(f)(ramp(60))


@differential
def test_removing_and_sorting(whole):
    def f(a):
        window = [0.0]
        for i in range(len(a)):
            window.append(a[i])
            window.sort()
            if i >= 5:
                window.remove(a[i - 5])
        return window

    return whole(f)(ramp(60))


@differential
def test_an_edit_that_fails_leaves_the_earlier_ones(jit, attempt):
    def pop(items, at):
        items.pop(at)

    def delete(items, at):
        del items[at]

    def insert(items, at):
        items.insert(at, 0.5)

    def replace(items, at):
        items[::at] = items[:150]

    def stride(items, at):
        del items[::at]

    def f(edit, items, at, n):
        for _ in range(n):
            edit(items, at)
        return len(items)

    seen = []
    for edit in (pop, delete, insert, replace, stride):
        traced = jit(f)
        for at in (0, 2, -280, 280, np.int64(5), 2**70):
            items = [float(i) for i in range(300)]
            seen.append((attempt(traced, edit, items, at, 310), items))
    return seen


@differential
def test_a_loop_sees_edits_to_the_list_that_it_walks(jit):
    def f(items):
        seen = []
        for x in items:
            seen.append(x)
            if x % 3 == 0:
                del items[:2]
            elif x % 7 == 0:
                items.insert(len(items), 1)
        return seen, items

    return jit(f)(list(range(400)))
