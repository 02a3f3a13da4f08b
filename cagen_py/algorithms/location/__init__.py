"""Fault location: which tuples could have made rows fail, which are likeliest, and what to run next."""
