"""The exceptions and warnings that users see."""

from sot.graph.verifier import VerifyError

__all__ = ["CompileWarning", "GraphBreakError", "MismatchError", "VerifyError"]


class GraphBreakError(Exception):
    """A function that must be captured whole cannot be."""


class MismatchError(Exception):
    """Under `verify=True`, the compiled function and the plain one disagree."""


class CompileWarning(UserWarning):
    """sot could not compile something, which runs more slowly as a result."""
