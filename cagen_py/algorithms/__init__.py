"""The drivers that build and shrink arrays: they allocate, call kernels, and count effort."""
