"""Each op once: its type, its meaning in NumPy, and what it computes for each element."""
