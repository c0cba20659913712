"""Tells what sot made of a function, in the user's terms."""
