"""The user's blocks, branches and loops."""
