"""sot's own maths functions, within 2 ULP of the true value. Importing this package registers them as formulas."""

from sot.codegen.arithmetic.maths import complexes, division, exponentials, logarithms, powers, special, trigonometry

__all__ = ["complexes", "division", "exponentials", "logarithms", "powers", "special", "trigonometry"]
