"""Kernels stay inside their arrays, fail to allocate politely, and leak nothing."""

import contextlib
import ctypes
import gc
import mmap
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import sot
from sot.runtime.kernels import Kernel
from sot.tracing import compiler_of
from tests.cases.comparison import assert_same
from tests.fuzz.fences import fenced
from tests.robustness.support import linux_only, native, posix_only, resident_bytes, run_apart, smooth


def sweep(a, out):
    out[...] = a[::-1] + a
    out[::2] += a[::2]
    for i in range(len(a)):
        if a[i] > 2:
            out[i] = a[i] + out[i]
    return a[a > 3], a[::3].max(), (a == 1).sum(), np.cumsum(a), a[a.astype(np.int64) % len(a)]


def sweep_beside_fences(dtypes):
    for dtype in dtypes:
        traced = native(sweep)
        for length in [*range(33, 165), 20_001]:
            for at_end in (False, True):
                a, out = fenced([length], dtype, at_end), fenced([length], dtype, at_end)
                a[...], expected = np.arange(length) % 7, np.zeros(length, dtype)
                assert_same((traced(a, out), out), (sweep(a, expected), expected))
        assert sot.stats(traced).kernels


@posix_only
@pytest.mark.parametrize("cpu", [None, "x86-64-v3", "x86-64"])
def test_vector_tails_stay_off_protected_pages(cpu):
    if cpu and not np._core._multiarray_umath.__cpu_features__.get("AVX2"):
        pytest.skip("needs AVX2")
    run_apart(sweep_beside_fences, ["u1", "f8"], **({"SOT_CPU": cpu} if cpu else {}))


@pytest.mark.parametrize("shape", [(0, 40), (40, 0), (0, 0)])
def test_empty_arrays(shape):
    def f(a):
        a[1:] += a[:-1] * 2
        return a.sum(0), a.sum(1), np.cumsum(a, 0), np.cumsum(a * 2, 1), a[a > 0], a.T @ a[:, :1], a.any()

    traced = native(f)
    for each in ((40, 50), shape):
        assert_same(traced(np.ones(each)), f(np.ones(each)))


@linux_only
def test_indices_past_two_to_the_31():
    def f(a, picks):
        for i in range(len(a) - 50, len(a)):
            a[i] += i % 100
        return a[:: 2**20].sum() + a[-100:].sum(), a[picks] + 1

    def huge():  # Pages that are never touched cost nothing.
        return np.frombuffer(mmap.mmap(-1, 2**32 + 64, flags=mmap.MAP_PRIVATE), np.uint8)

    picks = np.arange(2**32, 2**32 + 64)
    assert_same(native(f)(huge(), picks), f(huge(), picks))


@pytest.mark.parametrize("is_returned", [False, True])
def test_a_failed_allocation_is_a_memory_error(is_returned):
    def f(a):
        table = np.cumsum(a[:, None] * a + 1, axis=0)
        return table if is_returned else table[::-1, ::-1].T[0] + table[0]

    traced = native(f)
    assert_same(traced(np.ones(40)), f(np.ones(40)))
    with pytest.raises(MemoryError):
        traced(np.broadcast_to(1.0, 2**26))
    assert_same(traced(np.ones(40)), f(np.ones(40)))


def many_temporaries_on_a_small_stack():
    def f(a):
        for _ in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9) * 3:
            a = np.cumsum(a, 0)[::-1] / 32
        return a * 1

    traced, a, results = native(f), np.ones((32, 32), complex).real.copy(), []
    traced(a)
    threading.stack_size(192 << 10)
    thread = threading.Thread(target=lambda: results.append(traced(a)))
    thread.start()
    thread.join()
    assert_same(results, [f(a)])


def test_temporaries_do_not_overflow_a_small_stack():
    run_apart(many_temporaries_on_a_small_stack)


def workers_after_a_small_stack_was_asked_for():
    def f(a):
        for i in range(len(a)):
            block = a[i]
            for _ in (0, 1, 2, 3, 4, 5, 6, 7):
                block = np.cumsum(block, 0)[::-1] / 32
            a[i] = block
        return a

    threading.stack_size(56 << 10)
    traced = native(f)
    for _ in range(50):
        assert_same(traced(np.ones((40, 32, 32))), f(np.ones((40, 32, 32))))


def test_workers_do_not_get_the_stack_size_of_python_threads():
    run_apart(workers_after_a_small_stack_was_asked_for, SOT_NUM_THREADS="3")


def busy(a, picks, log, scale):
    total = 1
    a[0] *= 1
    for i in range(3):
        a = np.cumsum(a * 0.5)[::-1] + a[picks]
        total *= scale
        log[0] = (a[i:], total)
    return a[1:], total, a.sum()


_SHARED = np.zeros(40)
PATHS = {
    "plain": (np.ones(40), np.arange(40), 3),
    "an error": (np.ones(40), np.arange(40) + 1, 3),
    "a side exit": (np.ones(40), np.arange(40), 2**40),
    "a warning": (np.full(40, 1e308), np.arange(40), 3),
    "an overlap": (_SHARED, _SHARED.view(np.int64), 3),
    "a misfit": (np.frombuffer(bytearray(321), float, 40, 1), np.arange(40), 3),
}


@linux_only
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", PATHS)
def test_a_million_calls_leak_no_memory_and_no_references(path):
    (a, picks, scale), traced, log = PATHS[path], native(busy), [None]

    def measure(calls):
        for _ in range(calls):
            with contextlib.suppress(IndexError):
                traced(a, picks, log, scale)
        gc.collect()
        watched = a, picks, log, a.dtype, np.ndarray, np.float64
        return [sys.getrefcount(x) for x in watched], sys.getallocatedblocks(), resident_bytes()

    measure(500)
    before, after = measure(500), measure(900_000 if path == "plain" else 20_000)
    assert sot.stats(traced).kernels
    assert after[0] == before[0]
    assert after[1] - before[1] < 500
    assert after[2] - before[2] < 1 << 20


def test_dropping_a_traced_function_frees_its_code():
    traced = native(smooth)
    result = traced(np.ones(100))
    libraries = [weakref.ref(kernel._library) for kernel in compiler_of(traced).kernels]
    del traced
    gc.collect()
    assert libraries and not any(library() for library in libraries)
    assert_same(result, smooth(np.ones(100)))


def link_and_drop():
    traced = native(smooth)
    traced(np.ones(100))
    (kernel,) = compiler_of(traced).kernels
    sizes = []
    for _ in range(2):
        for _ in range(200):
            Kernel(kernel.node, None)
            gc.collect(1)
        gc.collect()
        sizes.append(resident_bytes())
    assert sizes[1] - sizes[0] < 200 * 3000
    assert_same(traced(np.ones(100)), smooth(np.ones(100)))


@linux_only
def test_kernels_that_are_dropped_leave_nothing_in_the_linker():
    run_apart(link_and_drop)


def compile_between_huge_mappings():
    native(smooth)(np.ones(100))
    libc, page, gap, count = ctypes.CDLL(None), mmap.PAGESIZE, 4 << 30, 200
    libc.mmap.restype = ctypes.c_size_t

    def reserve(size):
        return libc.mmap(None, ctypes.c_size_t(size), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, None)

    start = reserve(count * gap)
    while reserve(page) > start:  # Fills the holes that would be used first.
        pass
    for at in range(count):
        libc.munmap(ctypes.c_size_t(start + at * gap + page), ctypes.c_size_t(page))
    for function in (lambda a: a * 3.7 + 1.25, lambda a: a * 3.7 - 1.5, lambda a: np.sqrt(a) / 7.5):
        assert_same(native(function)(np.arange(100.0)), function(np.arange(100.0)))


@linux_only
def test_code_is_loaded_where_free_pages_lie_gigabytes_apart():
    run_apart(compile_between_huge_mappings)


def test_a_compile_keeps_no_argument_alive():
    traced, a = native(smooth), np.ones(100)
    traced(a)
    alive = weakref.ref(a)
    del a
    gc.collect()
    assert alive() is None


def test_an_array_is_freed_once_another_takes_its_place(backend):
    def decay(state):
        for key in state:
            state[key] = state[key] * 0.5 + 1

    traced = sot.trace(decay, backend=backend)
    traced({key: np.ones(1 << 18) for key in range(40)})
    tracemalloc.start()
    state = {key: np.ones(1 << 18) for key in range(40)}
    traced(state)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * held and all((x == 1.5).all() for x in state.values())
