"""An element that one iteration stores reaches the next in a register."""

from sot.passes.recurrences import carry_stored_elements
from tests.passes.support import check_pass, check_unchanged

LOOP = """
    graph(%x: f64[8], %y: f64[8]):
      for %i in range(7):
        %0 = load %x, %i
        %1 = apply %0, 0.5, function=operator.mul
        %2 = apply %i, 1, function=operator.add
        store {target}, %1, {place}{more}
        yield
      return %x"""


def test_the_element_is_carried():
    check_pass(
        carry_stored_elements,
        before=LOOP.format(target="%x", place="%2", more=""),
        after="""
        graph(%x: f64[8], %y: f64[8]):
          %0 = for %1 in range(1) iter(%2=undefined):
            %3 = load %x, %1
            yield %3
          %4 = for %i in range(7) iter(%5=%0):
            %6 = apply %5, 0.5, function=operator.mul
            %7 = apply %i, 1, function=operator.add
            store %x, %6, %7
            %8 = load %x, %7
            yield %8
          return %x""",
    )


def test_not_if_the_store_goes_elsewhere():
    check_unchanged(carry_stored_elements, LOOP.format(target="%x", place="%i", more=""))
    check_unchanged(carry_stored_elements, LOOP.format(target="%y", place="%2", more=""))


def test_not_if_another_store_may_reach_the_element():
    check_unchanged(carry_stored_elements, LOOP.format(target="%x", place="%2", more="\n        store %y, 1.0, %i"))
