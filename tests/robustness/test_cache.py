"""Whatever happens to the disk cache costs a compile, and nothing more."""

import multiprocessing
import os
import time

import numpy as np
import pytest

from sot.codegen.machine import jit
from sot.runtime import cache
from tests.cases.comparison import assert_same
from tests.robustness.support import native, posix_only, smooth

KEY, CODE = cache.key_of("shared"), bytes(range(256)) * 4096


@pytest.fixture
def folder(tmp_path, monkeypatch):
    native(smooth)(np.ones(50))  # The shared routines are loaded once, and so stay out of this folder.
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(folder, monkeypatch):
    """Traces and calls a function afresh, and gives whether LLVM had to compile it."""
    calls, compile_ = [], jit.object_code
    monkeypatch.setattr(jit, "object_code", lambda *args: calls.append(args) or compile_(*args))

    def run():
        calls.clear()
        assert_same(native(smooth)(np.arange(50.0)), smooth(np.arange(50.0)))
        return bool(calls)

    return run


def test_a_second_compile_is_a_hit(compiles):
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:]]
)
def test_a_damaged_entry_is_replaced(folder, compiles, damage):
    compiles()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_file_in_place_of_the_folder(folder, compiles):
    folder.write_text("mine")
    assert [compiles(), compiles(), folder.read_text()] == [True, True, "mine"]


@posix_only
def test_a_read_only_folder_is_still_read(folder, compiles):
    compiles()
    folder.chmod(0o500)
    try:
        assert not compiles()
        assert_same(native(lambda a: a * a + 7)(np.ones(50)), np.full(50, 8.0))
    finally:
        folder.chmod(0o700)


@posix_only
@pytest.mark.parametrize("is_folder", [True, False])
def test_what_others_can_write_is_not_loaded(folder, compiles, is_folder):
    compiles()
    (folder if is_folder else next(folder.iterdir())).chmod(0o777)
    assert compiles()


def write_for_ever():
    while True:
        cache.save(KEY, CODE)


@posix_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_writers_that_are_killed_leave_whole_entries(folder):
    cache.save(KEY, CODE)
    for turn in range(5):
        writers = [multiprocessing.get_context("fork").Process(target=write_for_ever) for _ in range(2)]
        for writer in writers:
            writer.start()
        time.sleep(0.01 + turn / 300)
        seen = cache.load(KEY)
        for writer in writers:
            writer.kill()
            writer.join()
        assert seen == cache.load(KEY) == CODE
    cache.clear()
    assert not list(folder.iterdir())


def test_the_least_recently_used_entries_go_at_the_cap(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 20_000)
    cache.save(KEY, b"used")
    os.utime(next(folder.iterdir()), (0, 0))
    for number in range(600):
        assert cache.load(KEY) == b"used"
        cache.save(cache.key_of(str(number)), bytes(100))
    assert cache.load(cache.key_of("0")) is None
    assert cache.info().bytes < 3 * cache.MAX_BYTES
