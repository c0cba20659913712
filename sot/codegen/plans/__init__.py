"""A run of array nodes as a tree of loops."""
