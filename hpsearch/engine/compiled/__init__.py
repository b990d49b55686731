"""The default engine: whole epochs in one call to machine code, with the GIL released.

`kernels` and what it imports are Numba source, which `build` compiles once for each machine. A run
imports only `code`, to load the result, and `trainer`, to call it.
"""
