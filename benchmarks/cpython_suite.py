"""Run CPython's own tests twice, plain and with each test method wrapped in `sot.trace`, and compare the outcomes.

    python benchmarks/cpython_suite.py [-k TEXT] [-v] [MODULE ...]

It needs a Python that has the standard library's `test` package, and `os.fork`. The share of instructions that the
evaluator simulated is found by counting those of the test file that CPython executes in each of the two runs.
A distinct instruction counts as simulated only if CPython never executes it in the traced run of that test.
"""

from __future__ import annotations

import argparse
import collections
import dataclasses
import dis
import functools
import importlib
import io
import logging
import multiprocessing
import re
import statistics
import sys
import unittest
from collections.abc import Iterator
from multiprocessing.connection import Connection
from types import CodeType, FrameType
from typing import Any, NamedTuple

import sot
from sot.compiler import Compiler
from sot.frontend.emitter import is_continuation
from sot.points import Points

MODULES = [
    "test_iter", "test_enumerate", "test_builtin", "test_generators", "test_yield_from", "test_exceptions",
    "test_exception_variations", "test_raise", "test_with", "test_patma",
]  # fmt: skip
SECONDS_PER_TEST = 10
Place = tuple[str, int, int]  # An instruction: the name and the first line of its code, and its offset.

# Tests of what sot does not promise. They are run all the same, and counted apart if they differ.
SET_ASIDE = {
    "reference counts": r"test_(ref_counting_behavior|tuple_reuse|bug1229429|3611)$",
    "frame introspection": r"TestTracing|PEP626Tests|TestTracebackType.test_attrs|test_name_error_suggestions"
    r"|testSettingException|test_exception_locations|testExceptionLocation",
}


@dataclasses.dataclass
class Run:
    outcome: str
    detail: str = ""
    executed: collections.Counter[Place] = dataclasses.field(default_factory=collections.Counter)
    compile_errors: list[str] = dataclasses.field(default_factory=list)


class Count(NamedTuple):
    """A test's instructions, and how many of them are left to CPython when it is traced."""

    executed: int
    left: int
    distinct: int
    distinct_left: int

    @staticmethod
    def of(plain: collections.Counter[Place], traced: collections.Counter[Place]) -> Count:
        return Count(plain.total(), min(traced.total(), plain.total()), len(plain), len(plain.keys() & traced.keys()))


class InstructionCounter:
    """Counts the instructions that CPython executes in the code of one file."""

    def __init__(self, filename: str) -> None:
        self.filename = filename
        self.executed: collections.Counter[Place] = collections.Counter()
        with open(filename, "rb") as source:
            self.written = {code.co_code for code in _nested(compile(source.read(), filename, "exec"))}

    def __enter__(self) -> InstructionCounter:
        sys._getframe().f_trace_opcodes = True  # Python 3.12 looks for this before tracing starts.
        compile_variant = Compiler.variant_for

        def unwatched(*args: Any) -> Any:  # Compiling runs none of the file's code, and is slow to watch.
            watcher = sys.gettrace()
            sys.settrace(None)
            try:
                return compile_variant(*args)
            finally:
                sys.settrace(watcher)

        Compiler.variant_for = unwatched  # This process ends with the test.
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *error: object) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        # The code that sot generates poses as the user's file too.
        if code.co_filename != self.filename or not (code.co_code in self.written or is_continuation(code)):
            return None
        name, line, shift = code.co_qualname, code.co_firstlineno, _prologue_size(code)

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "opcode":
                self.executed[name, line, frame.f_lasti - shift] += 1
            return on_event

        frame.f_trace, frame.f_trace_opcodes = on_event, True
        return on_event


@functools.cache
def _prologue_size(code: CodeType) -> int:
    """A continuation is the original bytecode, after a prologue that ends in a jump."""
    if not is_continuation(code):
        return 0
    return next(inst.offset for inst in dis.get_instructions(code) if inst.opname == "JUMP_FORWARD") + 2


class CompileErrors(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            self.messages.append(self.format(record))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested(inner)


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from _cases(test) if isinstance(test, unittest.TestSuite) else [test]


def _run_here(case: unittest.TestCase, traced: bool, counter: InstructionCounter | None, answer: Connection) -> None:
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    errors, logger = CompileErrors(), logging.getLogger("sot")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(errors)
    logger.propagate = False
    if traced:
        setattr(case, case._testMethodName, sot.trace(getattr(case, case._testMethodName), backend="numpy"))
    result, suite = unittest.TestResult(), unittest.TestSuite([case])
    if counter:
        with counter:
            suite.run(result)
    else:
        suite.run(result)
    problems = [text for _, text in result.errors + result.failures]
    outcome = "failed" if problems else "skipped" if result.skipped else "passed"
    answer.send(
        Run(outcome, "".join(problems), counter.executed if counter else collections.Counter(), errors.messages)
    )


def run(case: unittest.TestCase, traced: bool, counter: InstructionCounter | None = None) -> Run:
    """Run one test in a process of its own, so that a crash or a hang costs only that test."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_run_here, args=(case, traced, counter, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(SECONDS_PER_TEST) else Run("hung")
    except EOFError:
        return Run("crashed")
    finally:
        child.kill()
        child.join()


def print_shares(counts: dict[str, Count]) -> None:
    executed, left, distinct, distinct_left = map(sum, zip(*counts.values(), strict=True))
    average = statistics.mean(1 - count.left / count.executed for count in counts.values())
    print(f"simulated: {1 - distinct_left / distinct:.1%} of {distinct} distinct instructions,", end=" ")
    print(f"{1 - left / executed:.1%} of {executed} executed ones, and {average:.1%} of the average test")
    for name, count in sorted(counts.items(), key=lambda item: -item[1].left)[:5]:
        print(f"  {count.left / executed:6.1%} of all executed are left to CPython in {name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="*", default=MODULES)
    parser.add_argument("-k", default="", help="run only the tests whose name contains this")
    parser.add_argument("-v", action="store_true", help="show each difference in full")
    parser.add_argument("--no-count", action="store_true", help="compare outcomes only, in half the time")
    parser.add_argument(
        "--keep-light-loops", action="store_true", help="simulate loops that sot would leave to CPython"
    )
    options = parser.parse_args()
    if options.keep_light_loops:
        Points.review = lambda *_: None
    tally: collections.Counter[str] = collections.Counter()
    counts: dict[str, Count] = {}
    for name in options.modules:
        module = importlib.import_module(f"test.{name}")
        counter = InstructionCounter(str(module.__file__))
        for case in _cases(unittest.defaultTestLoader.loadTestsFromModule(module)):
            if options.k not in case.id() or type(case).__module__ != module.__name__:  # Doctests have no method.
                continue
            plain = run(case, traced=False)
            if plain.outcome == "skipped":
                continue
            traced = run(case, traced=True)
            tally["run"] += 1
            excuse = next((why for why, pattern in SET_ASIDE.items() if re.search(pattern, case.id())), None)
            if traced.outcome != plain.outcome and excuse:
                tally[f"differ in {excuse}"] += 1
            elif traced.outcome != plain.outcome or traced.compile_errors:
                verdict = "differ" if traced.outcome != plain.outcome else "failed to compile"
                tally[verdict] += 1
                detail = "".join(traced.compile_errors) or traced.detail or traced.outcome
                print(f"{verdict}: {case.id()}:", detail if options.v else detail.strip().splitlines()[-1][:150])
            elif not options.no_count:
                before, after = run(case, False, counter), run(case, True, counter)
                # A test that counting upsets is taken as not simulated at all.
                is_sound = before.outcome == after.outcome == plain.outcome
                if before.executed:
                    counts[case.id()] = Count.of(before.executed, (after if is_sound else before).executed)
    print(f"Python {sys.version.split()[0]}:", ", ".join(f"{count} {what}" for what, count in tally.items()))
    if counts:
        print_shares(counts)
    return int(bool(tally["differ"] or tally["failed to compile"]))


if __name__ == "__main__":
    sys.exit(main())
