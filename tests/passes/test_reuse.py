from sot.passes.reuse import reuse_buffers
from tests.passes.support import check_pass, check_unchanged


def test_a_dying_temporary_takes_the_result():
    before = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %u = map %x, %t, function=operator.sub
          %v = map %u, function=np.exp
          return %v"""
    after = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %u = map_over %x, %t, function=np.subtract, reuses=1
          %v = map_over %u, function=np.exp
          return %v"""
    check_pass(reuse_buffers, before, after)


def test_only_the_last_use_takes_it():
    before = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %u = map %t, function=np.exp
          %v = map %t, %x, function=operator.add
          return %u, %v"""
    after = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %u = map %t, function=np.exp
          %v = map_over %t, %x, function=np.add
          return %u, %v"""
    check_pass(reuse_buffers, before, after)


def test_a_temporary_with_a_view_is_kept():
    graph = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %tail = subscript %t, 1, None, pattern=(1,)
          %u = map %t, function=np.exp
          return %tail, %u"""
    check_unchanged(reuse_buffers, graph)


def test_a_result_of_another_dtype_needs_its_own_memory():
    graph = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %u = map %t, 0.0, function=operator.gt
          return %u"""
    check_unchanged(reuse_buffers, graph)


def test_a_loop_does_not_write_over_what_its_next_iteration_reads():
    graph = """
        graph(%x: f64[20000]):
          %t = map %x, 2.0, function=operator.mul
          %y = for %i in range(2) iter(%last=%x):
            %u = map %t, function=np.exp
            yield %u
          return %y"""
    check_unchanged(reuse_buffers, graph)


def test_small_arrays_are_left_alone():
    graph = """
        graph(%x: f64[8]):
          %t = map %x, 2.0, function=operator.mul
          %u = map %t, function=np.exp
          return %u"""
    check_unchanged(reuse_buffers, graph)
