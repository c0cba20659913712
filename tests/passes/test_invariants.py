from sot.passes.invariants import hoist_invariants
from tests.passes.support import check_pass, check_unchanged


def test_invariants_leave_every_loop_that_they_can():
    before = """
        graph(%a: int, %steps: int):
          %total = for %i in range(%steps) iter(%s=0):
            %row = for %j in range(%steps) iter(%t=%s):
              %square = apply %a, %a, function=operator.mul
              %term = apply %square, %i, function=operator.add
              %next = apply %t, %term, function=operator.add
              yield %next
            yield %row
          return %total"""
    after = """
        graph(%a: int, %steps: int):
          %square = apply %a, %a, function=operator.mul
          %total = for %i in range(%steps) iter(%s=0):
            %term = apply %square, %i, function=operator.add
            %row = for %j in range(%steps) iter(%t=%s):
              %next = apply %t, %term, function=operator.add
              yield %next
            yield %row
          return %total"""
    check_pass(hoist_invariants, before, after)


def test_array_work_leaves_a_loop_that_is_sure_to_run():
    before = """
        graph(%x: f64[n]):
          %y = for %i in range(3) iter(%s=%x):
            %half = map %x, 2.0, function=operator.truediv
            %next = map %s, %half, function=operator.add
            yield %next
          return %y"""
    after = """
        graph(%x: f64[n]):
          %half = map %x, 2.0, function=operator.truediv
          %y = for %i in range(3) iter(%s=%x):
            %next = map %s, %half, function=operator.add
            yield %next
          return %y"""
    check_pass(hoist_invariants, before, after)


def test_a_loop_that_may_not_run_keeps_what_may_warn():
    graph = """
        graph(%x: f64, %steps: int):
          %y = for %i in range(%steps) iter(%s=%x):
            %0 = apply %x, 0.0, function=operator.truediv
            yield %0
          return %y"""
    check_unchanged(hoist_invariants, graph)


def test_an_error_waits_for_the_writes_before_it():
    graph = """
        graph(%x: f64[4], %a: int):
          for %i in range(3):
            store %x, 7.0, %i
            %0 = apply 1, %a, function=operator.floordiv
            yield
          return"""
    check_unchanged(hoist_invariants, graph)


def test_a_read_of_what_the_loop_may_write_stays():
    graph = """
        graph(%x: f64[4], %y: f64[4]):
          for %i in range(3):
            %0 = load %x, 0
            store %y, %0, %i
            yield
          return"""
    check_unchanged(hoist_invariants, graph)


def test_each_iteration_gets_its_own_array_to_write():
    graph = """
        graph(%x: f64[4]):
          %total = for %i in range(3) iter(%s=f64(0.0)):
            %scratch = map %x, function=operator.neg
            store %scratch, 0.0, %i
            %sum = reduce %scratch, ufunc=np.add, axes=(0,)
            yield %sum
          return %total"""
    check_unchanged(hoist_invariants, graph)


def test_each_iteration_gets_its_own_array_to_carry():
    graph = """
        graph(%x: f64[4]):
          %new, %old = for %i in range(3) iter(%a=%x, %b=%x):
            %0 = map %x, function=operator.neg
            yield %0, %a
          return %new, %old"""
    check_unchanged(hoist_invariants, graph)
