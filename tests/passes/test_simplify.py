from sot.passes.simplify import simplify
from tests.passes.support import check_pass, check_unchanged


def test_constants_fold_through_a_chain():
    before = """
        graph(%x: f64[n]):
          %0 = apply 1.5, 2.0, function=operator.mul
          %1 = apply %0, f32(1.0), function=operator.add
          %2 = map %x, %1, function=operator.mul
          return %2"""
    after = """
        graph(%x: f64[n]):
          %0 = map %x, f32(4.0), function=operator.mul
          return %0"""
    check_pass(simplify, before, after)


def test_constants_that_warn_or_raise_do_not_fold():
    graph = """
        graph():
          %0 = apply f64(1.0), 0.0, function=operator.truediv
          %1 = apply -1.0, function=math.sqrt
          return %0, %1"""
    check_unchanged(simplify, graph)


def test_double_negation_of_a_bool_cancels():
    before = """
        graph(%flag: bool):
          %0 = apply %flag, function=operator.not_
          %1 = apply %0, function=operator.not_
          return %1"""
    after = """
        graph(%flag: bool):
          %0 = apply %flag, function=operator.not_
          return %flag"""
    check_pass(simplify, before, after)


def test_double_negation_of_a_number_stays():
    graph = """
        graph(%x: float):
          %0 = apply %x, function=operator.not_
          %1 = apply %0, function=operator.not_
          return %1"""
    check_unchanged(simplify, graph)


def test_merged_transposes_apply_the_inner_permutation_first():
    before = """
        graph(%x: f64[a, b, c]):
          %0 = transpose %x, axes=(1, 0, 2)
          %1 = transpose %0, axes=(0, 2, 1)
          return %1"""
    after = """
        graph(%x: f64[a, b, c]):
          %0 = transpose %x, axes=(1, 0, 2)
          %1 = transpose %x, axes=(1, 2, 0)
          return %1"""
    check_pass(simplify, before, after)


def test_transposes_that_cancel_still_give_a_view():
    before = """
        graph(%x: f64[a, b]):
          %0 = transpose %x, axes=(1, 0)
          %1 = transpose %0, axes=(1, 0)
          return %1"""
    after = """
        graph(%x: f64[a, b]):
          %0 = transpose %x, axes=(1, 0)
          %1 = transpose %x, axes=(0, 1)
          return %1"""
    check_pass(simplify, before, after)


def test_an_updated_view_is_not_stored_back():
    before = """
        graph(%x: f64[4, n]):
          %row = subscript %x, 1, None, None, pattern=('i', 1)
          map_into %row, %row, 1.0, function=operator.iadd
          %again = subscript %x, 1, None, None, pattern=('i', 1)
          assign %again, %row
          return"""
    after = """
        graph(%x: f64[4, n]):
          %row = subscript %x, 1, None, None, pattern=('i', 1)
          map_into %row, %row, 1.0, function=operator.iadd
          %again = subscript %x, 1, None, None, pattern=('i', 1)
          return"""
    check_pass(simplify, before, after)


def test_an_updated_view_is_still_stored_to_another_place():
    graph = """
        graph(%x: f64[4, n]):
          %row = subscript %x, 1, None, None, pattern=('i', 1)
          map_into %row, %row, 1.0, function=operator.iadd
          %next = subscript %x, 2, None, None, pattern=('i', 1)
          assign %next, %row
          return"""
    check_unchanged(simplify, graph)


def test_a_lone_assignment_to_itself_stays_as_the_array_may_be_read_only():
    graph = """
        graph(%x: f64[4, n]):
          %row = subscript %x, 1, None, None, pattern=('i', 1)
          %again = subscript %x, 1, None, None, pattern=('i', 1)
          assign %again, %row
          return"""
    check_unchanged(simplify, graph)


def test_an_if_that_yields_true_or_false_is_its_condition():
    before = """
        graph(%flag: bool):
          %0 = if %flag:
            yield True
          else:
            yield False
          return %0"""
    after = """
        graph(%flag: bool):
          return %flag"""
    check_pass(simplify, before, after)


def test_an_if_that_yields_one_or_zero_stays():
    graph = """
        graph(%flag: bool):
          %0 = if %flag:
            yield 1
          else:
            yield 0
          return %0"""
    check_unchanged(simplify, graph)
