from sot.codegen.nodes.coverage import support_for
from sot.passes.kernels import outline_kernels
from tests.passes.support import check_pass, check_unchanged


def outline(graph):
    outline_kernels(graph, support_for)


def test_a_kernel_yields_only_what_is_used_later():
    before = """
        graph(%x: f64[n], %a: float):
          %t = map %x, %a, function=operator.mul
          %u = map %t, %x, function=operator.add
          return %u"""
    after = """
        graph(%x: f64[n], %a: float):
          %u = kernel(%x_1=%x, %a_1=%a):
            %t = map %x_1, %a_1, function=operator.mul
            %u_1 = map %t, %x_1, function=operator.add
            yield %u_1
          return %u"""
    check_pass(outline, before, after)


def test_a_little_scalar_work_is_not_worth_a_kernel():
    graph = """
        graph(%a: float):
          %0 = apply %a, %a, function=operator.mul
          %1 = apply %0, %a, function=operator.add
          return %1"""
    check_unchanged(outline, graph)


def test_a_whole_loop_is_one_kernel():
    before = """
        graph(%steps: int):
          %sum = for %i in range(%steps) iter(%s=0):
            %0 = apply %s, %i, function=operator.add
            yield %0
          return %sum"""
    after = """
        graph(%steps: int):
          %sum = kernel(%steps_1=%steps):
            %sum_1 = for %i in range(%steps_1) iter(%s=0):
              %0 = apply %s, %i, function=operator.add
              yield %0
            yield %sum_1
          return %sum"""
    check_pass(outline, before, after)


def test_a_loop_around_a_numpy_call_stays_in_python_around_kernels():
    before = """
        graph(%x: f64[9000], %steps: int):
          %y = for %i in range(%steps) iter(%s=%x):
            %sorted = call %s, function=np.sort, returns: f64[9000], fresh=True
            %t = map %sorted, function=operator.neg
            yield %t
          return %y"""
    after = """
        graph(%x: f64[9000], %steps: int):
          %y = for %i in range(%steps) iter(%s=%x):
            %sorted = call %s, function=np.sort, returns: f64[9000], fresh=True
            %t = kernel(%sorted_1=%sorted):
              %t_1 = map %sorted_1, function=operator.neg
              yield %t_1
            yield %t
          return %y"""
    check_pass(outline, before, after)


def test_work_waits_for_a_call_that_does_not_need_it():
    before = """
        graph(%x: f64[n]):
          %t = map %x, function=operator.neg
          %sorted = call %x, function=np.sort, returns: f64[n], fresh=True
          %u = map %t, %sorted, function=operator.add
          return %u"""
    after = """
        graph(%x: f64[n]):
          %sorted = call %x, function=np.sort, returns: f64[n], fresh=True
          %u = kernel(%x_1=%x, %sorted_1=%sorted):
            %t = map %x_1, function=operator.neg
            %u_1 = map %t, %sorted_1, function=operator.add
            yield %u_1
          return %u"""
    check_pass(outline, before, after)


def test_work_does_not_wait_for_a_call_that_writes():
    graph = """
        graph(%x: f64[n]):
          %t = map %x, function=operator.neg
          call %x, 0, 7.0, function=np.put, effects=WRITES|RAISES, returns=None
          %u = map %t, %x, function=operator.add
          return %u"""
    check_unchanged(outline, graph)


def test_a_view_is_made_again_outside():
    before = """
        graph(%x: f64[9000]):
          %t = map %x, function=operator.neg
          %tail = subscript %t, 1, None, pattern=(1,)
          return %tail"""
    after = """
        graph(%x: f64[9000]):
          %t = kernel(%x_1=%x):
            %t_1 = map %x_1, function=operator.neg
            yield %t_1
          %tail = subscript %t, 1, None, pattern=(1,)
          return %tail"""
    check_pass(outline, before, after)


def test_a_kernel_is_given_the_sizes_that_its_types_mention():
    before = """
        graph(%x: f64[n], %y: f64[2*n]):
          %t = map %y, function=operator.neg
          %u = map %t, function=abs
          return %u"""
    after = """
        graph(%x: f64[n], %y: f64[2*n]):
          %0 = extent %x, 0
          %u = kernel(%y_1=%y, %1=%0):
            %t = map %y_1, function=operator.neg
            %u_1 = map %t, function=abs
            yield %u_1
          return %u"""
    check_pass(outline, before, after)
