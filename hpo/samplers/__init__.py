"""Samplers propose candidates: the rows of an array, random rows, or the choices of a Gaussian process."""
