from sot.passes.common_subexpressions import share_common_subexpressions
from tests.passes.support import check_pass, check_unchanged


def test_equal_temporaries_are_shared():
    before = """
        graph(%x: f64[n]):
          %a = map %x, 2.0, function=operator.mul
          %b = map %x, 2.0, function=operator.mul
          %c = map %a, %b, function=operator.add
          return %c"""
    after = """
        graph(%x: f64[n]):
          %a = map %x, 2.0, function=operator.mul
          %c = map %a, %a, function=operator.add
          return %c"""
    check_pass(share_common_subexpressions, before, after)


def test_equal_constants_of_another_class_or_sign_differ():
    graph = """
        graph(%x: int):
          %0 = apply %x, 0.0, function=operator.mul
          %1 = apply %x, -0.0, function=operator.mul
          %2 = apply %x, 0, function=operator.mul
          return %0, %1, %2"""
    check_unchanged(share_common_subexpressions, graph)


def test_arrays_that_escape_stay_distinct():
    graph = """
        graph(%x: f64[n]):
          %a = map %x, 2.0, function=operator.mul
          %b = map %x, 2.0, function=operator.mul
          %tail = subscript %b, 1, None, pattern=(1,)
          return %a, %tail"""
    check_unchanged(share_common_subexpressions, graph)


def test_an_array_that_is_written_is_not_shared():
    graph = """
        graph(%x: f64[4]):
          %a = map %x, 2.0, function=operator.mul
          %b = map %x, 2.0, function=operator.mul
          store %a, 7.0, 0
          %c = map %a, %b, function=operator.sub
          return %c"""
    check_unchanged(share_common_subexpressions, graph)


def test_a_write_to_another_argument_may_change_a_load():
    graph = """
        graph(%x: f64[4], %y: f64[4]):
          %a = load %x, 0
          store %y, 7.0, 0
          %b = load %x, 0
          return %a, %b"""
    check_unchanged(share_common_subexpressions, graph)


def test_a_write_to_a_new_array_changes_no_other():
    before = """
        graph(%x: f64[4]):
          %y = fill 0, 4, dtype=f64
          %a = load %x, 0
          store %y, 7.0, 0
          %b = load %x, 0
          return %a, %b, %y"""
    after = """
        graph(%x: f64[4]):
          %y = fill 0, 4, dtype=f64
          %a = load %x, 0
          store %y, 7.0, 0
          return %a, %a, %y"""
    check_pass(share_common_subexpressions, before, after)


def test_a_write_to_what_a_call_made_from_scalars_is_seen():
    graph = """
        graph():
          %y = call 4, function=np.ones, returns: f64[4]
          %a = load %y, 0
          store %y, 7.0, 0
          %b = load %y, 0
          return %a, %b"""
    check_unchanged(share_common_subexpressions, graph)


def test_a_loop_sees_what_its_last_iteration_wrote():
    graph = """
        graph(%x: f64[4], %steps: int):
          %first = load %x, 0
          for %i in range(%steps):
            %now = load %x, 0
            %next = apply %now, %first, function=operator.add
            store %x, %next, 0
            yield
          return"""
    check_unchanged(share_common_subexpressions, graph)


def test_nothing_is_taken_from_a_branch():
    graph = """
        graph(%x: float, %flag: bool):
          %a = if %flag:
            %inner = apply %x, %x, function=operator.mul
            yield %inner
          else:
            yield 0.0
          %b = apply %x, %x, function=operator.mul
          return %a, %b"""
    check_unchanged(share_common_subexpressions, graph)


def test_merged_sizes_may_be_used_in_either_order():
    before = """
        graph(%mask: b8[n]):
          %k = count_true %mask
          %j = count_true %mask
          %a = fill 1.0, %j, dtype=f64
          %b = fill 1.0, %k, dtype=f64
          %c = map %a, %b, function=operator.add
          return %c"""
    after = """
        graph(%mask: b8[n]):
          %k = count_true %mask
          %a = fill 1.0, %k, dtype=f64
          %c = map %a, %a, function=operator.add
          return %c"""
    check_pass(share_common_subexpressions, before, after)


def test_reshapes_that_may_be_copies_stay_distinct_under_views_that_escape():
    graph = """
        graph(%x: f64[3, 4]F):
          %a = reshape %x, 12
          %b = reshape %x, 12
          %c = subscript %a, 1, None, pattern=(1,)
          %d = subscript %b, 2, None, pattern=(1,)
          return %c, %d"""
    check_unchanged(share_common_subexpressions, graph)
