from sot.passes.dead_code import remove_dead_code
from tests.passes.support import check_pass, check_unchanged


def test_unused_nodes_and_parameters_go():
    before = """
        graph(%x: f64[n], %y: f64[m]):
          %0 = map %y, function=operator.neg
          %1 = map %0, function=abs
          return %x"""
    after = """
        graph(%x: f64[n]):
          return %x"""
    check_pass(remove_dead_code, before, after)


def test_what_may_warn_raise_or_write_stays():
    graph = """
        graph(%x: f64[n], %i: int):
          %0 = map %x, 0.0, function=operator.truediv
          assign %x, 1.0
          %1 = load %x, %i
          return"""
    check_unchanged(remove_dead_code, graph)


def test_a_slot_that_feeds_only_itself_goes():
    before = """
        graph(%steps: int):
          %sum, %idle = for %i in range(%steps) iter(%s=0, %t=1):
            %0 = apply %s, %i, function=operator.add
            %1 = apply %t, %s, function=operator.add
            yield %0, %1
          return %sum"""
    after = """
        graph(%steps: int):
          %sum = for %i in range(%steps) iter(%s=0):
            %0 = apply %s, %i, function=operator.add
            yield %0
          return %sum"""
    check_pass(remove_dead_code, before, after)


def test_a_slot_that_feeds_a_live_one_stays():
    graph = """
        graph(%steps: int):
          %last, %next = for %i in range(%steps) iter(%a=0, %b=1):
            %0 = apply %a, %b, function=operator.add
            yield %b, %0
          return %last"""
    check_unchanged(remove_dead_code, graph)


def test_an_unused_result_of_an_if_goes():
    before = """
        graph(%flag: bool, %x: float):
          %a, %b = if %flag:
            %0 = apply %x, function=operator.neg
            yield 1, %0
          else:
            yield 2, %x
          return %a"""
    after = """
        graph(%flag: bool):
          %a = if %flag:
            yield 1
          else:
            yield 2
          return %a"""
    check_pass(remove_dead_code, before, after)


def test_a_for_loop_with_no_effect_goes():
    before = """
        graph(%steps: int):
          %last = for %i in range(%steps) iter(%a=0):
            yield %i
          return"""
    after = """
        graph():
          return"""
    check_pass(remove_dead_code, before, after)


def test_a_while_loop_stays_as_it_may_never_end():
    graph = """
        graph(%start: int):
          %last = while iter(%a=%start):
            %0 = apply %a, 1, function=operator.add
            %1 = apply %0, 9, function=operator.gt
            yield %0 until %1
          return"""
    check_unchanged(remove_dead_code, graph)


def test_a_parameter_stays_if_it_gives_a_size_its_value():
    graph = """
        graph(%x: f64[n], %y: f64[2*n]):
          return %y"""
    check_unchanged(remove_dead_code, graph)
