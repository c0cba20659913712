"""Where numbers, arrays and objects are while a kernel runs."""
