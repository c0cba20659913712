"""Operations on elements and on scalars, with the results and flags that NumPy and Python give."""
