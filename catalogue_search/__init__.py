"""Finds the entries of the catalogue of constructions. It is not installed with the package."""
