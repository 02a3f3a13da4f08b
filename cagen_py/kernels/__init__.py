"""Loops that Numba compiles, and that also run as plain Python on small jobs."""
