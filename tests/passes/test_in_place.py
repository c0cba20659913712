"""A loop's array is updated in place only where nothing can tell."""

import pytest

from sot.ops.families import Support
from sot.passes.in_place import update_in_place
from tests.passes.support import check_pass, check_unchanged


def in_place(graph):
    update_in_place(graph, lambda node: Support.NATIVE)


def test_a_new_array_for_each_iteration_becomes_one():
    check_pass(
        in_place,
        before="""
        graph(%x: f64[2000], %n: int):
          %0 = map %x, 2, function=operator.mul
          %1 = for %i in range(%n) iter(%2=%0):
            %3 = map %2, %x, function=operator.add
            yield %3
          return %1""",
        after="""
        graph(%x: f64[2000], %n: int):
          %0 = map %x, 2, function=operator.mul
          for %i in range(%n):
            %1 = map %0, %x, function=operator.add
            assign %0, %1
            yield
          return %0""",
    )


@pytest.mark.parametrize(
    ("start", "other", "kept"),
    [("%x", "%x", "%1"), ("%0", "%0", "%1"), ("%0", "%x", "%1, %0"), ("%0", "%4", "%1")],
    ids=["an argument", "read in the loop", "read after it", "read backwards"],
)
def test_an_array_that_is_still_needed_stays(start, other, kept):
    check_unchanged(
        in_place,
        f"""
        graph(%x: f64[2000], %n: int):
          %0 = map %x, 2, function=operator.mul
          %1 = for %i in range(%n) iter(%2={start}):
            {"%4 = subscript %2, None, None, pattern=(-1,)" if other == "%4" else "%5 = extent %2, 0"}
            %3 = map %2, {other}, function=operator.add
            yield %3
          return {kept}""",
    )
