"""Runs a graph: as generated Python that calls NumPy, and kernels where the graph has them."""
