"""The machine that code is generated for. `SOT_CPU` names another, such as `x86-64-v3`, to limit the instructions."""

from __future__ import annotations

import dataclasses
import functools
import os

import llvmlite.binding as llvm

_LEVELS = {"x86-64": "", "x86-64-v2": "+sse4.1", "x86-64-v3": "+sse4.1,+avx2,+fma,+f16c"}


@dataclasses.dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @functools.cached_property
    def has_masks(self) -> bool:
        """Whether masked loads and stores cost about as little as plain ones."""
        return self.has("avx512bw") and self.has("avx512vl")

    @functools.cached_property
    def vector_bytes(self) -> int:
        return 64 if self.has_masks else 32 if self.has("avx2") else 16

    @functools.cached_property
    def has_fma(self) -> bool:
        return self.has("fma") or not self.is_x86

    @functools.cached_property
    def has_half(self) -> bool:
        return self.has("f16c") or not self.is_x86


@functools.cache
def host() -> Target:
    cpu = os.environ.get("SOT_CPU")
    if cpu is None:
        return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    if cpu not in _LEVELS:
        raise ValueError(f"SOT_CPU must be one of {', '.join(_LEVELS)}, not {cpu!r}")
    return Target(llvm.get_process_triple(), cpu, _LEVELS[cpu])
