"""LLVM text to object code."""

from __future__ import annotations

import functools
import threading
from typing import Any

import llvmlite.binding as llvm

from sot.codegen.machine.target import Target

_lock = threading.RLock()  # LLVM's global context is not thread-safe.
# Part of every cache key: change it with the options below.
SETTINGS = "O2 without vectorisers unless huge or tuned, pic, no gathers"
_MOST_BRANCHES = 2000  # Beyond this, the time of LLVM's usual passes grows far faster than the code.


@functools.cache
def _machine(target: Target) -> Any:
    if target.triple == llvm.get_process_triple():
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    # Separate loads beat the gather instructions of most x86 processors.
    tuning = ["+prefer-no-gather", "+prefer-no-scatter"] if target.is_x86 else []
    features = ",".join(filter(None, [target.features, *tuning]))
    architecture = llvm.Target.from_triple(target.triple)
    return architecture.create_target_machine(target.cpu, features, opt=2, reloc="pic", codemodel="small")


def _light_passes() -> Any:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_dead_code_elimination_pass()
    return passes


def _optimised(text: str, target: Target, is_tuned: bool = False) -> Any:
    machine = _machine(target)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False  # sot does these.
    options.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, options)
    passes = _light_passes() if is_tuned or text.count("\nbr ") > _MOST_BRANCHES else builder.getModulePassManager()
    passes.run(module, builder)
    llvm.NewPassManager._dispose(passes)  # llvmlite's own `close` misses this method, and leaks 100 kB.
    passes.detach()
    try:
        module.verify()
    except RuntimeError:
        if is_tuned:
            raise
        # The usual passes may put a shuffle before its operands, on which code generation would abort the process.
        return _optimised(text, target, is_tuned=True)
    return module


def object_code(text: str, target: Target, is_tuned: bool = False) -> bytes:
    """Code that `is_tuned` was written with care, and gains nothing from most passes."""
    with _lock:
        return _machine(target).emit_object(_optimised(text, target, is_tuned))


def assembly(text: str, target: Target) -> str:
    with _lock:
        return _machine(target).emit_assembly(_optimised(text, target))
