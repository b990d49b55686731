"""The default engine: whole epochs in one call to machine code, with the GIL released.

`kernels`, `products` and `scalars` are Numba source, which `build` compiles once for each machine.
A run imports only `code`, to load the result, and `trainer`, to call it.
"""
