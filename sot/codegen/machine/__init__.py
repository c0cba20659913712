"""The target, LLVM as text, the linker, and the layouts of CPython and NumPy."""
