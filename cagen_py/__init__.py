"""Covering arrays: few rows that hold every t-way combination of values."""

from .errors import InputError, suggestion
from .files import read_text, replacing

__all__ = ["InputError", "read_text", "replacing", "suggestion"]
