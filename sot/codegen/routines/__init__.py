"""Native code that kernels share, and that is compiled once."""
