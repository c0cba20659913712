"""Draws from NumPy's random generators inside a kernel, which give NumPy's numbers and leave its state."""
