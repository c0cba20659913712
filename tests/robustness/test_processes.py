"""Threads, re-entry, forks, signals and the end of the process."""

import concurrent.futures
import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
import time
import tracemalloc
import warnings

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.robustness.support import native, posix_only, run_apart, smooth

LARGE = np.linspace(0, 9, 200_000)
traced_smooth = native(smooth)


@pytest.fixture(autouse=True)
def three_threads():
    before = sot.get_num_threads()
    sot.set_num_threads(3)
    yield
    sot.set_num_threads(before)


def test_many_threads_compile_and_call_one_function():
    traced, start = native(smooth), threading.Barrier(8)

    def work(number):
        a = LARGE[number:].astype([np.float32, np.float64][number % 2])
        start.wait()
        return all(np.array_equal(traced(a), smooth(a)) for _ in range(30))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))
    assert sot.stats(traced).compiles == 2


def test_a_compile_leaves_the_warnings_of_other_threads_alone():
    def f(a):
        return np.sort(a * (np.float32(2) + 1)) + max(1, 2) * a[0]

    done, sent, interval = threading.Event(), 0, sys.getswitchinterval()
    thread = threading.Thread(
        target=lambda: ([sot.trace(f, backend="numpy")(LARGE[:9]) for _ in range(30)], done.set())
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        sys.setswitchinterval(1e-5)
        try:
            thread.start()
            while not done.is_set():
                warnings.warn("mine", stacklevel=1)
                sent += 1
        finally:
            sys.setswitchinterval(interval)
            thread.join()
    assert len(caught) == sent


def test_no_result_depends_on_the_number_of_threads():
    traced, a, results = native(lambda a: ((a * a).sum(), (a * 3).sum(0))), np.sin(LARGE).reshape(-1, 50), []
    for count in (1, 2, 5):
        sot.set_num_threads(count)
        results.append(traced(a))
    assert_same(results[1:], [tuple(x.copy() for x in results[0]) for _ in range(2)])


def test_a_warning_from_any_thread_is_heard():
    traced = native(lambda a: 1 / a + a)
    for at in range(0, len(LARGE), 9973):
        a = LARGE + 1
        with warnings.catch_warnings(record=True, action="always") as caught:
            traced(a)
            assert not caught
            a[at] = 0
            traced(a)
        assert [warning.category for warning in caught] == [RuntimeWarning]


def start_workers_with_flags_raised():
    quiet, heard, whole = native(lambda a: a * 3 + 1), native(smooth), np.arange(200_000)
    sot.set_num_threads(1)
    quiet(whole), heard(LARGE)
    warnings.simplefilter("always")  # It goes to stderr, and fails the test.
    for count in range(2, 30):
        sot.set_num_threads(count)
        assert LARGE[-1].item() * 1e308 > 0
        quiet(whole), heard(LARGE)


def test_a_new_worker_does_not_report_the_flags_that_it_was_born_with():
    run_apart(start_workers_with_flags_raised)


def round_upwards_after_workers_have_started():
    traced_smooth(LARGE)
    assert ctypes.CDLL(None).fesetround(0x800) == 0
    expected = smooth(LARGE)
    assert all(np.array_equal(traced_smooth(LARGE), expected) for _ in range(300))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names a rounding mode by its number")
def test_workers_round_as_the_calling_thread_does():
    run_apart(round_upwards_after_workers_have_started, SOT_NUM_THREADS="3")


def test_a_kernel_is_entered_again_from_its_own_warning():
    traced, inner = native(lambda a: np.cumsum(1 / a)[::-1] + a), []
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda *_: inner.append(traced(LARGE + 1))
        outer = traced(LARGE)
    assert_same(inner, [np.cumsum(1 / (LARGE + 1))[::-1] + (LARGE + 1)])
    assert np.isinf(outer).all()


def read_while_another_thread_appends():
    @native
    def poll(pairs, laps):
        total = 0
        for at in range(laps):
            a, b = pairs[-1]
            total = (total + a * b + at * 3 + (at >> 2)) % 1001
        return total

    for stranger, error in [(None, TypeError), ((), (IndexError, ValueError))]:
        pairs = [(1, 2)] * 300
        poll(pairs, 1000)
        threading.Timer(0.1, pairs.append, [stranger]).start()
        with pytest.raises(error):
            poll(pairs, 2**31 - 1)


def test_a_kernel_does_not_take_another_threads_item_for_a_tuple():
    run_apart(read_while_another_thread_appends)


def test_workers_allocate_while_tracemalloc_runs():
    def f(a):
        return (a - (a * 2).max(1, keepdims=True)).cumsum(1).min(1)

    a = LARGE.reshape(50, -1)
    traced = native(f)
    traced(a)
    tracemalloc.start()
    try:
        assert_same(traced(a), f(a))
    finally:
        tracemalloc.stop()


def check_smooth():
    assert_same(traced_smooth(LARGE), smooth(LARGE))
    assert_same(native(lambda a: a * 5 + 1)(LARGE), LARGE * 5 + 1)


def start_children(method):
    warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of any fork with threads.
    check_smooth()
    done = threading.Event()

    def compile_and_call():
        while not done.is_set():
            native(smooth)(LARGE)

    thread = threading.Thread(target=compile_and_call, daemon=True)
    thread.start()
    for _ in range(6 if method == "fork" else 1):
        child = multiprocessing.get_context(method).Process(target=check_smooth, daemon=True)
        child.start()
        child.join(30)
        assert child.exitcode == 0
    done.set()
    thread.join()


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_children_work_while_the_parent_compiles_and_calls(method):
    run_apart(start_children, method, SOT_NUM_THREADS="3")


def scalar_loop(a, steps):
    x = 0.5
    while steps:
        x, steps = 3.9 * x * (1 - x), steps - 1
    return x


def array_loop(a, steps):
    for _ in range(steps):
        a[1:-1] = (a[2:] + a[:-2]) / 2
    return a


def threaded_loop(a, steps):
    for i in range(len(a)):
        x = a[i]
        for _ in range(steps):
            x = x * 0.5 + 1
        a[i] = x
    return a


def one_long_nest(a, steps):
    line = np.arange(min(steps, 2_000_000)) * 0.5
    return np.abs(line[:, None] - line).max()


def seconds_to_stop(traced):
    """In processor time of this thread, which a busy machine does not stretch."""
    sent, clock = [], time.pthread_getcpuclockid(threading.get_ident())

    def interrupt():
        sent.append(time.clock_gettime(clock))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.1, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        traced(LARGE.copy(), 10**15)
    return time.clock_gettime(clock) - sent[0]


def interrupt(name):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(15)
    function = globals()[name]
    traced = native(function)
    for steps in (50, 51):
        traced(LARGE.copy(), steps)
    assert seconds_to_stop(traced) < 0.2
    assert_same(traced(LARGE[:99].copy(), 3), function(LARGE[:99].copy(), 3))


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="needs a clock for each thread")
@pytest.mark.parametrize("function", [scalar_loop, array_loop, threaded_loop, one_long_nest])
def test_ctrl_c_stops_a_loop_and_the_function_still_works(function):
    run_apart(interrupt, function.__name__, SOT_NUM_THREADS="3")


def leave_while_kernels_run():
    for function in (scalar_loop, array_loop, threaded_loop):
        traced = native(function)
        for steps in (50, 51):
            traced(LARGE.copy(), steps)
        threading.Thread(target=traced, args=(LARGE.copy(), 10**15), daemon=True).start()
    time.sleep(0.05)


def test_the_interpreter_exits_while_kernels_run():
    run_apart(leave_while_kernels_run, SOT_NUM_THREADS="3")


def rest_after_work():
    traced_smooth(LARGE)
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.03


@posix_only
def test_idle_workers_use_no_processor():
    run_apart(rest_after_work, SOT_NUM_THREADS="4", OPENBLAS_NUM_THREADS="1")
