"""Kernels compile for processors other than this one."""

import contextlib

import pytest

import sot
from sot.codegen import kernel
from sot.codegen.machine import jit
from sot.codegen.machine.llvm import Emitter
from sot.codegen.machine.target import Target
from sot.codegen.routines import support
from sot.tracing import compiler_of
from tests.fuzz.programs import generate

TARGETS = [Target("aarch64-unknown-linux-gnu", "generic", "+neon"), Target("arm64-apple-darwin", "apple-m1", "")]


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.triple)
def test_the_shared_routines_compile(target):
    b = Emitter(target)
    support.define_routines(b)
    assert jit.object_code(b.text(), target)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_generated_kernels_compile_for_aarch64():
    kernels = []
    for case in map(generate, range(12)):
        traced = sot.trace(case.function())
        with contextlib.suppress(ArithmeticError, IndexError, TypeError, ValueError):
            traced(*case.calls[0].arguments().values())
        kernels += compiler_of(traced).kernels
    assert len(kernels) >= 8
    for each in kernels:
        module = kernel.generate(each.node.regions[0], kernel.Hooks(print, print), TARGETS[0], None, True)
        assert jit.object_code(module.text, TARGETS[0])
