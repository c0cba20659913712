"""Runs a call more than once, by undoing what it did: the ground for `verify=True` and `explain`."""
