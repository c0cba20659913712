import numpy as np

import sot
from sot.passes.masks import fuse_masks
from tests.codegen.support import remarks_after_checking
from tests.passes.support import check_pass, check_unchanged


def test_a_sum_of_mapped_picks_is_a_masked_sum():
    before = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %0 = map %picked, %picked, function=operator.mul
          %sum = reduce %0, ufunc=np.add, axes=(0,)
          return %sum"""
    after = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %0 = map_where %x, %x, %mask, function=operator.mul
          %1 = reduce %0, %mask, ufunc=np.add, axes=(0,)
          return %1"""
    check_pass(fuse_masks, before, after, rounds=True)


def test_a_mask_of_rows_gains_an_axis():
    before = """
        graph(%x: f64[n, 3], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %sum = reduce %picked, ufunc=np.add, axes=(0,)
          return %sum"""
    after = """
        graph(%x: f64[n, 3], %mask: b8[n]):
          %count = count_true %mask
          %0 = subscript %mask, None, None, pattern=(1, None)
          %1 = reduce %x, %0, ufunc=np.add, axes=(0,)
          return %1"""
    check_pass(fuse_masks, before, after, rounds=True)


def test_an_update_in_place_picks_nothing():
    before = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          map_into %picked, %picked, 1.0, function=operator.iadd
          expand %x, %picked, %mask, %count
          return"""
    after = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %0 = map_where %x, 1.0, %mask, function=operator.add
          assign_where %x, %0, %mask
          return"""
    check_pass(fuse_masks, before, after)


def test_elements_that_are_not_picked_do_not_warn():
    before = """
        graph(%x: f64[n]):
          %mask = map %x, 0.0, function=operator.gt
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %0 = map %picked, function=np.sqrt
          expand %x, %0, %mask, %count
          return"""
    after = """
        graph(%x: f64[n]):
          %mask = map %x, 0.0, function=operator.gt
          %count = count_true %mask
          %0 = map_where %x, %mask, function=np.sqrt
          assign_where %x, %0, %mask
          return"""
    check_pass(fuse_masks, before, after)


def test_picks_that_are_used_elsewhere_stay():
    graph = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %sum = reduce %picked, ufunc=np.add, axes=(0,)
          return %sum, %picked"""
    check_unchanged(fuse_masks, graph)


def test_a_read_does_not_move_past_a_write():
    graph = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          assign %x, 0.0
          %sum = reduce %picked, ufunc=np.add, axes=(0,)
          return %sum"""
    check_unchanged(fuse_masks, graph)


def test_a_map_does_not_see_a_later_update():
    graph = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %0 = map %picked, 2.0, function=operator.mul
          map_into %picked, %picked, 1.0, function=operator.iadd
          %sum = reduce %0, ufunc=np.add, axes=(0,)
          return %sum"""
    check_unchanged(fuse_masks, graph)


def test_a_maximum_stays_as_it_raises_when_nothing_is_picked():
    graph = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %top = reduce %picked, ufunc=np.maximum, axes=(0,)
          return %top"""
    check_unchanged(fuse_masks, graph)


def test_picks_by_another_mask_stay():
    graph = """
        graph(%x: f64[n], %mask: b8[n]):
          %count = count_true %mask
          %picked = compress %x, %mask, %count
          %other = map %mask, function=operator.invert
          %room = count_true %other
          expand %x, %picked, %other, %room
          return"""
    check_unchanged(fuse_masks, graph)


def test_the_mean_of_picked_elements_picks_none_out(capsys):
    def f(x, limit):
        return x[x > limit].mean(), len(x[x < limit])

    x = np.arange(3000.0)
    remarks_after_checking(f, x, 7.0, then=[(x, -1.0)])
    remarks_after_checking(f, x, 1e9, exits=True)
    traced = sot.trace(f)
    traced(x, 7.0)
    sot.print_ir(traced)
    assert "compress" not in capsys.readouterr().out
