"""How kernels run: as plain Python or compiled by Numba, with 512-bit vectors either way."""
