"""Objectives, trials, and the one loop that runs samplers and pruners on them."""
