"""Calls on Dask arrays: Dask builds and schedules the graph, and sot fuses the work on each chunk."""
