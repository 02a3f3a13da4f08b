"""Errors, limits, files and progress."""
