"""Evaluates bytecode into Variables, which emit a graph and the guards that it relies on."""
